#include "cli/host.hpp"
#include "cli/printing.hpp"
#include "cli/reporting.hpp"
#include "tools/diagnose/session.hpp"

namespace weir::cli {
namespace {

namespace diagnose = tools::diagnose;

// With the time to join and rank, a cause shows well within a second of its first call.
constexpr auto tick = std::chrono::milliseconds(200);

class DiagnoseCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("FILE", file_,
                  "Settings, as `weir init diagnose` writes them. The options below override it.");
    arguments.add("--calls ENDPOINT", lists_["calls"],
                  "Calls or spans: records, OTLP, Zipkin or Jaeger. Inline YAML can add a jq `map`.");
    arguments.add("--metrics ENDPOINT", lists_["metrics"], "The hosts' metrics.");
    arguments.add("--logs ENDPOINT", lists_["logs"], "Log lines with trace ids.");
    arguments.add("--to ENDPOINT", lists_["to"], "A sink for incidents.");
    arguments.add("--hosts HOSTS", hosts_, "A YAML map of addresses to host names, inline or in a file.");
    arguments.add("--failure EXPR", scalars_["failure"], "Whether a call failed, such as '.code >= 400'.");
    arguments.add("--since TIME", scalars_["since"],
                  "When the trouble began. Earlier records are the baseline.");
    arguments.add("--until TIME", scalars_["until"], "When it ended. Later records are the baseline.");
    arguments.add("--horizon DURATION", scalars_["horizon"], "How long calls are held. The default is 60s.");
    arguments.add("--memory SIZE", scalars_["memory"], "The memory budget. The default is 256MiB.");
    arguments.add("--name NAME", scalars_["name"], "Names the incidents and the Kafka group.");
    arguments.add("--graphviz", graphviz_, "Print the graph in Graphviz's language.");
    html_.declare(arguments);
    host_.declare(arguments);
  }

  Result<Exit> run() override {
    if (graphviz_ && host_.json) return config_error("give --json or --graphviz, not both");
    WEIR_TRY(html_.check());
    config::Scope scope = host_.scope();
    const config::Node document = WEIR_TRY(gather_settings());
    scope.jq.library_paths.push_back(document.document->folder);
    const diagnose::Settings settings = WEIR_TRY(diagnose::parse_settings(document, scope));

    RejectionPrinter rejections;
    const auto host = WEIR_TRY(Host::make(host_));
    const pipeline::Services services{.workers = host->workers,
                                      .metrics = host->metrics,
                                      .dead_letters = rejections.sink(),
                                      .store_name = "this command, which takes no test records"};
    diagnose::Session session(settings, services, *host->store, std::bind_front(&DiagnoseCommand::show, this),
                              [&] { host->signals.wake(); });
    WEIR_TRY(session.open());
    WEIR_TRY(drive(session, *host));
    WEIR_TRY(html_written_);
    const Exit verdict = rejections.finish();
    return settings.is_live() ? Exit::success : verdict;
  }

 private:
  Result<config::Node> gather_settings() const {
    if (file_.empty() && lists_.at("calls").empty())
      return config_error("give --calls, or a file of settings; see --help");
    if (file_.ends_with(".csv") || file_.ends_with(".jsonl")) return config_error("write --calls {}", file_);
    config::Node document = WEIR_TRY(file_.empty() ? config::load_argument("weir diagnose", "{}")
                                                   : config::load_yaml_file(file_));
    const auto set = [&](const std::string& name, config::Node value) {
      document = document.without(name);
      if (document.type == config::Node::Type::null) document.type = config::Node::Type::map;
      document.entries.emplace_back(config::scalar_argument("--" + name, name), std::move(value));
    };
    for (const auto& [name, texts] : lists_) {
      config::Node list = config::scalar_argument("--" + name, "");
      list.type = config::Node::Type::list;
      for (const std::string& text : texts)
        list.items.push_back(WEIR_TRY(config::load_argument("--" + name, text)));
      if (!texts.empty()) set(name, std::move(list));
    }
    for (const auto& [name, text] : scalars_) {
      if (!text.empty()) set(name, config::scalar_argument("--" + name, text));
    }
    if (!hosts_.empty()) {
      const config::Node hosts = WEIR_TRY(hosts_.starts_with('{') ? config::load_argument("--hosts", hosts_)
                                                                  : config::load_yaml_file(hosts_));
      set("hosts", hosts.find("hosts") != nullptr ? *hosts.find("hosts") : hosts);
    }
    return document;
  }

  static Status drive(diagnose::Session& session, Host& host) {
    std::optional<Instant> deadline;
    while (!WEIR_TRY(session.advance())) {
      const bool told_to_stop = host.signals.wait(tick) == Signals::Event::stop;
      const Instant now = Clock::system().now();
      if (session.is_ending() && !deadline) deadline = now + host.drain_timeout;
      if (deadline && (told_to_stop || now > *deadline))
        return fatal("stopped before everything was read and sent");
      if (told_to_stop) session.drain();
    }
    return std::ferror(stdout) == 0 ? Status() : fatal("cannot write to standard output");
  }

  void show(const diagnose::Diagnosis& diagnosis, const std::optional<diagnose::IncidentLabel>& incident) {
    const std::string text = host_.json ? as_json(diagnosis, incident) + "\n"
                             : graphviz_
                                 ? as_graphviz(diagnosis)
                                 : (std::exchange(shown_, true) ? "\n" : "") + as_tree(diagnosis, incident);
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
    // Live, the page shows the latest incident, also once all is well again.
    if (html_.file.empty() || (!incident && html_has_incident_)) return;
    html_has_incident_ = incident.has_value();
    html_written_ = html_.write_diagnosis(as_json(diagnosis, incident));
  }

  std::string file_;
  std::map<std::string, std::vector<std::string>> lists_;
  std::map<std::string, std::string> scalars_;
  std::string hosts_;
  bool graphviz_ = false;
  HtmlArgument html_;
  Status html_written_;
  bool html_has_incident_ = false;
  HostArguments host_;
  bool shown_ = false;
};

const bool registered = Commands::add<DiagnoseCommand>(
    {"diagnose"}, "Name the root causes of failing and slow requests, from files or live.");

}  // namespace
}  // namespace weir::cli
