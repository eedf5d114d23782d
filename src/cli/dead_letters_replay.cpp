#include <map>
#include <ranges>
#include <set>

#include "cli/host.hpp"
#include "cli/printing.hpp"
#include "cli/supervisor.hpp"
#include "pipeline/dead_letter.hpp"
#include "pipeline/pipeline.hpp"
#include "pipeline/replay.hpp"
#include "pipeline/twins.hpp"
#include "record/long_json.hpp"

namespace weir::cli {
namespace {

using pipeline::Definition;

// One pipeline's letters in the store.
struct Backlog {
  std::string file;  // as the latest letter names it
  std::set<std::string> components;
  std::set<std::string> runs;
};

Result<std::map<std::string, Backlog>> survey(state::Store& store, state::DeadLetterQuery query,
                                              uint64_t& unreadable) {
  std::map<std::string, Backlog> backlogs;
  while (true) {
    const auto page = WEIR_TRY(state::find_dead_letters(store, query));
    if (page.empty()) return backlogs;
    for (const state::StoredDeadLetter& letter : page) {
      Arena arena;
      const Result<Value> document = parse_long_json(letter.document, arena);
      if (!document) {
        log::warning("dead letter {} cannot be read, and stays in {}: {}", letter.id, store.name(),
                     document.error().message);
        ++unreadable;
        continue;
      }
      Backlog& backlog = backlogs[letter.pipeline];
      backlog.components.insert(letter.component);
      if (!letter.run.empty()) backlog.runs.insert(letter.run);
      backlog.file = pipeline::dead_letter_field(*document, "pipeline_file", arena);
    }
    query.after_id = page.back().id;
  }
}

class ReplayCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add(
        "PIPELINE", pipeline_,
        "A pipeline's file, followed by those of any pipelines that its channels lead to; or its name, to "
        "use the file that it ran from. The default is every pipeline that has dead letters.");
    arguments.add("--component NAME", query_.component, "Only those that this step or sink refused.");
    arguments.add("--from ENDPOINT", from_,
                  "Read the letters here instead of in the state store, and leave them there.");
    arguments_.declare(arguments);
  }

  Result<Exit> run() override {
    host_ = WEIR_TRY(Host::make(arguments_));
    for (const std::string& file : pipeline_) {
      if (pipeline_.size() == 1 && !names_a_file(file)) break;
      given_.push_back(
          std::make_shared<Definition>(WEIR_TRY(pipeline::load_definition(file, arguments_.scope()))));
    }
    WEIR_TRY(from_.empty() ? plan_from_store() : plan_from_endpoint());

    for (const auto& pass : passes_) {
      const pipeline::Definitions workflow = WEIR_TRY(pipeline::with_channel_readers(pass, given_));
      Supervisor supervisor(host_->signals, host_->services, host_->drain_timeout);
      for (const auto& member : supervisor.run(workflow).members()) {
        if (!member.result.value_or(Status())) return Exit::could_not_finish;
      }
    }
    if (!test_passes_.empty()) host_->join({.command = "dead-letters replay"});
    for (const auto& [run, passes] : test_passes_) {
      if (const auto open = host_->runs->join(run)) {
        for (const auto& pass : passes) WEIR_TRY(replay_in_lane(pass, **open));
      } else {
        log::warning("the letters of a test run stay where they are: {}", open.error().message);
      }
    }
    return report();
  }

 private:
  Status plan_from_store() {
    if (!pipeline_.empty()) query_.pipeline = given_.empty() ? pipeline_.front() : given_.front()->name;
    // Letters that fail again are stored anew, after this one.
    query_.up_to_id = WEIR_TRY(state::last_dead_letter_id(*host_->store));
    for (const auto& [name, backlog] : WEIR_TRY(survey(*host_->store, query_, unreadable_))) {
      const Definition original = given_.empty()
                                      ? WEIR_TRY(pipeline::load_definition(backlog.file, arguments_.scope()))
                                      : *given_.front();
      if (original.name != name) {
        return config_error("{} is no longer the pipeline \"{}\"; give the file that is", backlog.file, name);
      }
      for (const std::string& component : backlog.components) {
        const state::DeadLetterQuery query{
            .pipeline = name, .component = component, .up_to_id = query_.up_to_id};
        WEIR_TRY(add_pass(original, component, pipeline::stored_letters(*host_->store, query)));
        for (const std::string& run : backlog.runs) test_passes_[run].push_back(passes_.back());
      }
    }
    return {};
  }

  Status plan_from_endpoint() {
    if (given_.empty()) return config_error("--from needs the pipeline's file");
    config::Scope scope;
    const config::SourceEndpoint letters = WEIR_TRY(source_argument(from_, scope));
    if (!letters.spec->bounded() || letters.spec->url.path == "-") {
      return config_error(
          "--from is read once for each step and sink, so it must end, and cannot be standard input");
    }
    const Definition& original = *given_.front();
    if (!query_.component.empty()) return add_pass(original, query_.component, letters.spec);
    for (const std::string& component : components_of(original)) {
      WEIR_TRY(add_pass(original, component, letters.spec));
    }
    return {};
  }

  Status add_pass(const Definition& original, const std::string& component,
                  std::shared_ptr<const config::SourceSpec> letters) {
    passes_.push_back(
        std::make_shared<Definition>(WEIR_TRY(replay_definition(original, component, std::move(letters)))));
    return {};
  }

  Status replay_in_lane(const std::shared_ptr<const Definition>& pass, const state::OpenRun& run) const {
    const Lane lane = Lane::test(run.id(), run.opened_ms());
    WEIR_TRY(
        pipeline::prepare_twins(*host_->store, pass->endpoints(), lane, pass->file, pass->endpoints(), {}));
    const auto running = WEIR_TRY(pipeline::Pipeline::open(pass, host_->services, lane));
    running->start([this] { host_->signals.wake(); });
    while (!running->ended() && run.is_open() &&
           host_->signals.wait(std::chrono::milliseconds(20)) != Signals::Event::stop) {
    }
    running->abandon();
    return running->wait();
  }

  Exit report() const {
    const metrics::Snapshot metrics = host_->metrics.snapshot();
    std::set<std::string> names;
    for (const auto& pass : passes_) names.insert(pass->name);
    uint64_t replayed = 0;
    for (const std::string& name : names) {
      replayed += metrics::total(metrics, pipeline::records_metric.name,
                                 {{"pipeline", name}, {"outcome", std::string(pipeline::outcome::received)}});
    }
    const uint64_t failed =
        unreadable_ + metrics::total(metrics, pipeline::records_metric.name,
                                     {{"outcome", std::string(pipeline::outcome::dead_lettered)}});
    log::info("replayed {}; {} failed again{}", counted(replayed, "dead letter"), failed,
              failed > 0 ? ", and can be found in " + host_->store->name() : "");
    if (arguments_.json) fmt::print("{{\"replayed\":{},\"failed_again\":{}}}\n", replayed, failed);
    return failed == 0 ? Exit::success : Exit::failing_verdict;
  }

  std::vector<std::string> pipeline_;
  state::DeadLetterQuery query_;
  std::string from_;
  HostArguments arguments_;

  std::unique_ptr<Host> host_;
  uint64_t unreadable_ = 0;
  pipeline::Definitions given_;
  pipeline::Definitions passes_;                              // one for each component that has letters
  std::map<std::string, pipeline::Definitions> test_passes_;  // by run
};

const bool registered = Commands::add<ReplayCommand>(
    {"dead-letters replay"}, "Send rejected records through again, each from the component that refused it.");

}  // namespace
}  // namespace weir::cli
