#include "cli/printing.hpp"

#include "pipeline/dead_letter.hpp"
#include "pipeline/letter_sink.hpp"
#include "pipeline/pipeline.hpp"

namespace weir::cli {
namespace {

constexpr uint64_t most_reported = 100;

void report_letter(Value letter) {
  Arena arena;
  const auto field = [&](std::string_view name) { return pipeline::dead_letter_field(letter, name, arena); };
  const std::string place = field("origin").empty()
                                ? "error"
                                : fmt::format("{} {} {}", field("origin"), field("position_name"),
                                              letter.get("position", arena).as_integer());
  fmt::print(stderr, "{}: {}\n", printable(place), printable(field("reason")));
}

}  // namespace

std::shared_ptr<const config::SinkSpec> RejectionPrinter::sink() {
  return pipeline::letter_sink([this](std::span<const Value> letters) {
    for (const Value letter : letters) {
      if (rejected_++ < most_reported) report_letter(letter);
    }
    return Status();
  });
}

Exit RejectionPrinter::finish() const {
  if (rejected_ > most_reported)
    fmt::print(stderr, "{} rejected; the first {} are shown\n", counted(rejected_, "record"), most_reported);
  return rejected_ == 0 ? Exit::success : Exit::failing_verdict;
}

Result<config::SourceEndpoint> source_argument(std::string text, config::Scope& scope) {
  config::SourceEndpoint source;
  WEIR_TRY(config::OptionType<config::SourceEndpoint>::parse(
      WEIR_TRY(config::load_argument("endpoint", std::move(text))), scope, source));
  return source;
}

Result<Printer> Printer::make(config::Node program, bool raw, config::Scope& scope) {
  Printer printer;
  config::Node step = program;
  step.type = config::Node::Type::map;
  step.entries = {{config::scalar_argument("program", "map"), std::move(program)}};
  WEIR_TRY(config::OptionType<config::StepEntry>::parse(step, scope, printer.map_));
  printer.map_.name = printer.map_.kind;

  const config::Node output = WEIR_TRY(config::load_argument(
      "output", fmt::format("{{url: '-', name: output, format: {}}}", raw ? "text" : "jsonl")));
  WEIR_TRY(config::OptionType<config::SinkEndpoint>::parse(output, scope, printer.output_));
  return printer;
}

Result<Exit> Printer::print(std::span<const config::SourceEndpoint> sources, size_t threads) const {
  RejectionPrinter rejections;
  pipeline::Workers workers(threads);
  metrics::Registry metrics;
  const pipeline::Services services{.workers = workers,
                                    .metrics = metrics,
                                    .dead_letters = rejections.sink(),
                                    .store_name = "this command, which has no state store"};
  for (const config::SourceEndpoint& source : sources) {
    if (source.spec->reads(output_.spec->address())) {
      return config_error("standard output goes to {}, which is also an input; write somewhere else",
                          source.spec->url.shown);
    }
    const auto definition = std::make_shared<const pipeline::Definition>(pipeline::Definition{
        .source = source, .steps = {map_}, .sinks = {output_}, .stops_when_failing = false});
    const auto running = WEIR_TRY(pipeline::Pipeline::open(definition, services));
    running->start();
    const Status status = running->wait();
    if (!status && status.error().message == "standard output was closed") return Exit::success;
    WEIR_TRY(status);
  }
  return rejections.finish();
}

}  // namespace weir::cli
