#include "base/log.hpp"
#include "cli/host.hpp"
#include "cli/interruption.hpp"
#include "tools/record/recorder.hpp"

namespace weir::cli {
namespace {

using namespace tools::record;

class RecordCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments
        .add("FROM", from_, "Any source; or alone, a file of these options, as `weir init record` writes.")
        .required();
    arguments.add("TO", to_, "Where the sample goes: JSON lines or CSV, on disk or in S3.");
    arguments.add("-n,--count N", values_["count"], "The size of the sample. The default is 10000.");
    arguments.add("--for DURATION", values_["for"],
                  "How long to read. By default to the source's present end.");
    arguments.add("--every DURATION", values_["every"],
                  "Take a fresh sample this often, until a signal comes.");
    arguments.add("--map EXPR", values_["map"], "Mask each body with jq.");
    arguments.add("--key EXPR", values_["key"], "Mask each key with jq.");
    arguments.add("--keep-header NAME", lists_["keep_headers"],
                  "Keep this header although it holds a credential.");
    arguments.add("--drop-header NAME", lists_["drop_headers"], "Leave this header out too.");
    arguments.add("--seed N", values_["seed"], "Make the choice repeatable.");
    arguments.add("--json", json_, "Print the counts as JSON.");
    declare_library_paths(arguments, scope_.jq.library_paths);
  }

  Result<Exit> run() override {
    Signals signals;
    const Job job = WEIR_TRY(parse_job(WEIR_TRY(document()), scope_));
    if (json_ && job.to.spec->url.shown == "-")
      return config_error("--json and the sample cannot share standard output");
    std::stop_source stop;
    const Interruption interruption(signals, [&] { stop.request_stop(); });
    bool rejected = false;
    WEIR_TRY(record(job, stop.get_token(), [&](const Counts& counts) {
      rejected |= counts.rejected > 0;
      log::info("wrote {} of {} to {}{}", counts.kept, counted(counts.seen, "record"), job.to.spec->url.shown,
                counts.rejected == 0 ? "" : fmt::format("; {} rejected", counts.rejected));
      if (!json_) return;
      fmt::print("{{\"read\":{},\"written\":{},\"rejected\":{}}}\n", counts.seen, counts.kept,
                 counts.rejected);
      static_cast<void>(std::fflush(stdout));
    }));
    return rejected && !job.every ? Exit::failing_verdict : Exit::success;
  }

 private:
  // Options on the command line take the place of the file's.
  Result<config::Node> document() const {
    config::Node job = config::scalar_argument("record", "");
    job.type = config::Node::Type::map;
    const auto set = [&](const std::string& name, config::Node value) {
      job = job.without(name);
      job.entries.push_back({config::scalar_argument("record", name), std::move(value)});
    };
    if (!to_.empty()) {
      set("from", WEIR_TRY(config::load_argument("FROM", from_)));
      set("to", WEIR_TRY(config::load_argument("TO", to_)));
    } else if (from_.ends_with(".yaml") || from_.ends_with(".yml")) {
      job = WEIR_TRY(config::load_yaml_file(from_));
    } else {
      return config_error("say where the sample goes: weir record FROM TO");
    }
    for (const auto& [name, text] : values_) {
      if (!text.empty()) set(name, config::scalar_argument("--" + name, text));
    }
    for (const auto& [name, texts] : lists_) {
      config::Node list{.type = config::Node::Type::list};
      for (const std::string& text : texts) list.items.push_back(config::scalar_argument(name, text));
      if (!texts.empty()) set(name, std::move(list));
    }
    return job;
  }

  std::string from_;
  std::string to_;
  std::map<std::string, std::string> values_;
  std::map<std::string, std::vector<std::string>> lists_;
  config::Scope scope_;
  bool json_ = false;
};

const bool registered =
    Commands::add<RecordCommand>({"record"}, "Take a uniform sample of a source, with keys and headers.");

}  // namespace
}  // namespace weir::cli
