#include "config/file_kind.hpp"

#include "record/json_writer.hpp"
#include "tools/diagnose/settings.hpp"

namespace weir::tools::diagnose {
namespace {

constexpr std::string_view sample_settings =
    R"(# Try it with `weir diagnose`. `weir reference` describes every option.

# Any endpoint: a file, kafka://localhost:9092/calls, otlp://127.0.0.1:4318, ...
calls: {calls}
# metrics: prometheus://localhost:9100/metrics
# logs: logs.jsonl

hosts:
  10.0.0.3: db-1

# Incidents can go to any sink.
# to: http://localhost:9000/alerts
)";

constexpr std::string_view sample_calls =
    R"(trace_id,timestamp,client_ip,server_ip,duration_ms,code,service,method
a1,2026-01-01T12:00:00.000Z,10.9.9.9,10.0.0.1,30,200,web,checkout
a1,2026-01-01T12:00:00.002Z,10.0.0.1,10.0.0.2,25,200,orders,create
a1,2026-01-01T12:00:00.005Z,10.0.0.2,10.0.0.3,18,200,stock,reserve
b2,2026-01-01T12:00:01.000Z,10.9.9.9,10.0.0.1,12,500,web,checkout
b2,2026-01-01T12:00:01.002Z,10.0.0.1,10.0.0.2,8,500,orders,create
b2,2026-01-01T12:00:01.005Z,10.0.0.2,10.0.0.3,2,503,stock,reserve
)";

class DiagnosisFile final : public config::FileKind {
 public:
  config::Shape shape() const override { return config::OptionType<Settings>::shape(); }

  Status check(const config::Node& document, config::Scope& scope) const override {
    WEIR_TRY(parse_settings(document, scope));
    return {};
  }

  std::vector<Sample> samples(const std::filesystem::path& name) const override {
    const std::string calls = name.stem().string() + "-calls.csv";
    return {{name, fmt::format(sample_settings, fmt::arg("calls", to_json(Value::string(calls))))},
            {calls, std::string(sample_calls)}};
  }

  std::string_view command() const override { return "diagnose"; }
};

const bool registered = config::FileKinds::add<DiagnosisFile>(
    {"diagnose"}, "A diagnosis names the root causes of failing and slow requests.");

}  // namespace
}  // namespace weir::tools::diagnose
