#include "tools/mirror/outcome_book.hpp"

#include <algorithm>

#include "record/json_writer.hpp"

namespace weir::tools::mirror {

Status OutcomeBook::expect(std::vector<std::string> ids, const Replay& replay) {
  const std::scoped_lock lock(mutex_);
  for (size_t i = 0; i < ids.size(); ++i) {
    overdue_.erase(ids[i]);
    if (places_.try_emplace(std::move(ids[i]), i).second) continue;
    return fatal(
        "two events have the id \"{}\", so their outcomes cannot be told apart; make it unique with `amend`",
        ids[i]);
  }
  handlings_.assign(ids.size(), {});
  answered_ = 0;
  first_event_ = replay.pass == 1 ? std::optional(replay.first_event) : std::nullopt;
  started_ = last_news_ = Clock::system().now();
  return {};
}

Status OutcomeBook::add(Value outcome, std::optional<std::string_view> default_id, Arena& scratch) {
  if (!outcome.is(Kind::object)) return pipeline::Handling().add(outcome, scratch);
  const Value given = outcome.get("id", scratch);
  if (given.kind() <= Kind::null && !default_id) return {};
  const std::string id = given.kind() <= Kind::null ? std::string(*default_id)
                         : given.is(Kind::string)   ? std::string(given.text(scratch))
                                                    : to_json(given);
  const std::scoped_lock lock(mutex_);
  const auto place = places_.find(id);
  if (place == places_.end()) {
    if (outcome.get("pending", scratch).truthy()) return {};
    if (const auto overdue = overdue_.extract(id)) late_.push_back(overdue.mapped());
    return {};
  }
  pipeline::Handling& handling = handlings_[place->second];
  const size_t earlier = handling.answers;
  WEIR_TRY(handling.add(outcome, scratch));
  if (handling.answers == earlier) return {};
  last_news_ = Clock::system().now();
  if (!handling.seconds) handling.seconds = to_seconds(last_news_ - started_);
  answered_ += earlier == 0 ? 1 : 0;
  return {};
}

OutcomeBook::Progress OutcomeBook::progress() {
  const std::scoped_lock lock(mutex_);
  return {answered_ == handlings_.size(), last_news_};
}

Handlings OutcomeBook::close() {
  constexpr size_t most_overdue = 100'000;
  const std::scoped_lock lock(mutex_);
  if (overdue_.size() > most_overdue) overdue_.clear();
  for (const auto& [id, index] : places_) {
    if (first_event_ && handlings_[index].answers == 0) overdue_[id] = *first_event_ + index;
  }
  places_.clear();
  for (auto& handling : handlings_)
    std::ranges::stable_sort(handling.outputs, {}, &pipeline::Handling::Output::sink);
  return std::exchange(handlings_, {});
}

std::vector<uint64_t> OutcomeBook::take_late() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(late_, {});
}

}  // namespace weir::tools::mirror
