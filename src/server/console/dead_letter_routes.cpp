#include "pipeline/definition.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"
#include "record/long_json.hpp"
#include "server/console/routes.hpp"
#include "state/dead_letter_counts.hpp"
#include "state/dead_letters.hpp"

namespace weir::server {
namespace {

Result<std::string> shown(const state::StoredDeadLetter& stored) {
  Arena arena;
  Value letter = WEIR_TRY(parse_long_json(stored.document, arena));
  for (const std::string_view name : {"body", "body_base64"}) {
    const Value body = letter.get(name, arena);
    if (!body.is(Kind::string)) continue;
    letter = with_member(letter, Value::string(name), Value::string(arena.copy(shortened(body.text(arena)))),
                         arena);
  }
  return to_json(with_member(letter, Value::string("id"), Value::integer(stored.id), arena));
}

class DeadLetters {
 public:
  DeadLetters(state::Store& store, Monitor& monitor, Invocation invocation)
      : store_(store), monitor_(monitor), invocation_(std::move(invocation)) {}

  Answer list(const Request& request) {
    const Figures replay = last_replay(request.name);  // first, so that the letters are no older than its end
    std::vector<Figures> components;
    for (const auto& [name, count] : WEIR_TRY(state::dead_letters_by_component(store_, request.name)))
      components.emplace_back().add("name", name).add("count", count);
    state::DeadLetterQuery query{.pipeline = request.name,
                                 .component = request.text("component"),
                                 .after_id = WEIR_TRY(request.number("after")),
                                 .limit = page_size};
    std::vector<std::string> letters;
    for (const state::StoredDeadLetter& letter : WEIR_TRY(state::find_dead_letters(store_, query))) {
      letters.push_back(WEIR_TRY(shown(letter)));
      query.after_id = letter.id;
    }
    Figures page;
    page.add("components", components).add_json("letters", json_list(letters)).append(replay);
    query.limit = 1;
    if (!WEIR_TRY(state::find_dead_letters(store_, query)).empty()) page.add("next", query.after_id);
    return ok(page);
  }

  Answer replay(const Request& request) {
    const std::string component = request.text("component");
    const auto some = WEIR_TRY(state::find_dead_letters(store_, {request.name, component, 0, {}, 1}));
    if (some.empty()) return not_found("such dead letter of the pipeline", request.name);
    std::vector<std::string> command{"dead-letters", "replay", "--json"};
    if (!component.empty()) command.push_back("--component=" + some.front().component);
    const std::vector<std::string> operands = WEIR_TRY(operands_for(some.front().pipeline));

    const std::scoped_lock lock(mutex_);
    std::unique_ptr<Subcommand>& replay = replays_[request.name];
    if (replay != nullptr && replay->is_running())
      return http::Reply::error(409, "this pipeline's dead letters are being replayed already");
    replay = WEIR_TRY(Subcommand::start(invocation_, command, operands));
    return ok(Figures().add("state", "running"), 202);
  }

 private:
  // Its file and those that ran beside it, to which its channels may lead. If it has not run lately, its
  // name: then the command takes the file that the letters name.
  Result<std::vector<std::string>> operands_for(const std::string& name) const {
    const auto pipelines = WEIR_TRY(monitor_.pipelines());
    const auto own = pipelines.find(name);
    if (own == pipelines.end() || own->second.outline.empty()) return std::vector{name};
    std::vector<std::string> files;
    for (const auto& [other, view] : pipelines) {
      if (view.process != own->second.process || view.outline.empty()) continue;
      Arena arena;
      const Value outline = WEIR_TRY(parse_json(view.outline, arena));
      files.emplace(other == name ? files.begin() : files.end(), outline.get("file", arena).text(arena));
    }
    // If the file is now another pipeline's, the command would replay that one's letters.
    const auto now = pipeline::load_definition(files.front(), {{.library_paths = invocation_.library_paths}});
    return now && now->name == name ? files : std::vector{name};
  }

  Figures last_replay(const std::string& pipeline) {
    const std::scoped_lock lock(mutex_);
    const auto found = replays_.find(pipeline);
    if (found == replays_.end() || found->second == nullptr) return {};
    Subcommand& command = *found->second;
    Figures replay;
    Arena arena;
    if (command.is_running()) {
      replay.add("state", "running");
    } else if (const Result<Value> counts = parse_json(arena.copy(command.output()), arena);
               counts && counts->is(Kind::object)) {
      replay.add("state", "done").append(members_of(*counts, {"replayed", "failed_again"}, arena));
    } else {
      replay.add("state", "failed").add("error", command.complaint());
    }
    return Figures().add("replay", replay);
  }

  state::Store& store_;
  Monitor& monitor_;
  const Invocation invocation_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Subcommand>> replays_;  // the last of each pipeline
};

}  // namespace

Routes dead_letter_routes(state::Store& store, Monitor& monitor, const Invocation& invocation) {
  const auto letters = std::make_shared<DeadLetters>(store, monitor, invocation);
  return {{"GET", "/api/pipelines/*/dead-letters", std::bind_front(&DeadLetters::list, letters)},
          {"POST", "/api/pipelines/*/replay", std::bind_front(&DeadLetters::replay, letters)}};
}

}  // namespace weir::server
