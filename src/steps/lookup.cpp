#include "steps/lookup.hpp"

#include <algorithm>

#include "config/node_value.hpp"
#include "record/edit.hpp"
#include "record/json_text.hpp"
#include "record/keep.hpp"
#include "steps/lookup_client.hpp"
#include "steps/twin_lookup.hpp"
#include "steps/variables.hpp"

namespace weir::steps {
namespace {

// What one row asked for: a run of its batch's keys. A null key is a miss without a question.
struct Question {
  std::span<const std::optional<uint32_t>> keys;
  bool is_list = false;
};

struct Questions {
  std::vector<std::string_view> keys;
  std::vector<Question> rows;
};

// `body` with `result` at the end of `fields`. Objects are made on the way where there are none.
Result<Value> with_field(Value body, std::span<const std::string> fields, Value result, Arena& scratch) {
  if (fields.empty()) return result;
  if (body.kind() <= Kind::null) body = Value::object({});
  if (!body.is(Kind::object)) {
    return bad_record("the field \"{}\" cannot be set on {}; use \"as\" instead of \"into\"", fields.front(),
                      abbreviate(to_json(body), 60));
  }
  const Value inner =
      WEIR_TRY(with_field(body.get(fields.front(), scratch), fields.subspan(1), result, scratch));
  return with_member(body, Value::string(fields.front()).stable(), inner, scratch);
}

class LookupStep final : public WaitingStep {
 public:
  LookupStep(const LookupStepSpec& spec, std::vector<std::unique_ptr<Lookup>> connections,
             const Context& context)
      : spec_(spec),
        name_(context.component),
        fallback_(config::to_value(spec.default_node, *constants_)),
        client_(std::move(connections), spec.from.spec->batch_size, spec.cache, context) {}

  void apply(Batch& batch, Resume resume) override {
    Questions questions;
    questions.rows.reserve(batch.rows.size());
    std::erase_if(batch.rows, [&](const Row& row) {
      Result<Question> question = question_of(row, questions.keys, batch.arena());
      question ? questions.rows.push_back(*question) : batch.refuse(row, std::move(question.error().message));
      return !question;
    });
    const std::span<const std::string_view> keys = questions.keys;
    client_.request(keys, [this, resume = std::move(resume),
                           questions = std::move(questions)](auto answers) mutable {
      resume([this, questions = std::move(questions), answers = std::move(answers)](Batch& waiting) mutable {
        finish(waiting, questions, std::make_shared<const LookupClient::Answers>(std::move(answers)));
      });
    });
  }

 private:
  bool skips(const Row& row) const {
    return !row.body.present() && !(spec_.as && spec_.key.reads_envelope());
  }

  Result<Question> question_of(const Row& row, std::vector<std::string_view>& keys, Arena& arena) const {
    if (skips(row)) return {};
    Arena& scratch = config::fresh_scratch();
    const Value key = WEIR_TRY(spec_.key.single(row, scratch));
    const std::span<const Value> wanted = key.is(Kind::array) ? key.elements(scratch) : std::span(&key, 1);
    auto* indexes = arena.allocate<std::optional<uint32_t>>(wanted.size());
    for (size_t i = 0; i < wanted.size(); ++i) {
      const Value one = wanted[i];
      std::construct_at(indexes + i,
                        one.kind() > Kind::null ? std::optional<uint32_t>(keys.size()) : std::nullopt);
      if (!indexes[i]) continue;
      const bool lasts = one.form() == Value::Form::plain_string && one.is_stable();
      keys.push_back(lasts                  ? one.raw()
                     : one.is(Kind::string) ? arena.copy(one.content(scratch))
                                            : json_text(one, arena));
    }
    return Question{{indexes, wanted.size()}, key.is(Kind::array)};
  }

  void finish(Batch& batch, const Questions& questions,
              const std::shared_ptr<const LookupClient::Answers>& answers) const {
    if (const Error* failure = answers->failure()) throw std::runtime_error(name_ + ": " + failure->message);
    size_t kept = 0;
    size_t added_bytes = 0;
    for (size_t i = 0; i < questions.rows.size(); ++i) {
      Row row = batch.rows[i];
      if (Batch::grown_large(added_bytes)) [[unlikely]] {
        batch.postponed.assign(batch.rows.begin() + static_cast<ptrdiff_t>(i), batch.rows.end());
        break;
      }
      Result<bool> stays = skips(row);
      if (!*stays) stays = enrich(row, questions.rows[i], questions, *answers, batch.arena(), added_bytes);
      if (!stays) batch.refuse(batch.rows[i], std::move(stays.error().message));
      if (stays.value_or(false)) batch.rows[kept++] = row;
    }
    batch.rows.resize(kept);
    batch.keep_alive(answers, added_bytes);
    batch.keep_alive(constants_);
  }

  // False if the row is to be dropped.
  Result<bool> enrich(Row& row, const Question& question, const Questions& questions,
                      const LookupClient::Answers& answers, Arena& arena, size_t& added_bytes) const try {
    Arena& scratch = config::fresh_scratch();
    const std::span results(scratch.allocate<Value>(question.keys.size()), question.keys.size());
    for (size_t i = 0; i < results.size(); ++i) {
      const std::optional<uint32_t> key = question.keys[i];
      results[i] = key ? WEIR_TRY(answers[*key]) : Value();
      if (results[i].present()) continue;
      if (spec_.on_miss == "drop") return false;
      if (spec_.on_miss == "reject")
        return miss_error(key ? std::optional(questions.keys[*key]) : std::nullopt);
      results[i] = fallback_;
    }
    const Value result = question.is_list ? Value::array(results) : results.front();
    Keeper keeper(arena, scratch);
    if (spec_.as) {
      Envelope envelope = *row.envelope;
      set_variable(envelope, *spec_.as, keeper.keep(result), arena);
      row.envelope = arena.make(envelope);
    } else {
      row.body = keeper.keep(WEIR_TRY(with_field(row.body, spec_.fields, result, scratch)));
    }
    added_bytes += keeper.bytes();
    return true;
  } catch (const LimitExceeded& limit) {
    return bad_record("the lookup {}", limit.what());
  }

  Failure miss_error(std::optional<std::string_view> key) const {
    if (!key) return bad_record("the key {} is null, so there is nothing to look up", spec_.key.source());
    return bad_record("{} has nothing for the key \"{}\"", spec_.from.spec->url.shown,
                      printable(abbreviate(*key, 200)));
  }

  const LookupStepSpec& spec_;
  const std::string name_;
  const std::shared_ptr<Arena> constants_ = std::make_shared<Arena>();
  const Value fallback_;
  LookupClient client_;
};

Result<std::vector<std::string>> parse_fields(const config::Node& into) {
  std::string_view path = into.text;
  if (path == ".") return {};
  if (path.starts_with('.')) path.remove_prefix(1);
  const std::vector<std::string_view> fields = split(path, '.');
  if (fields.empty() || std::ranges::contains(fields, "") ||
      path.find_first_of("[]\"|$") != std::string_view::npos) {
    return into.error(
        "into names a field, such as customer or order.customer, or is . for the whole body; for anything "
        "else use \"as\" and a map step");
  }
  return std::vector<std::string>(fields.begin(), fields.end());
}

const bool registered = config::Registry<config::StepSpec>::add<LookupStepSpec>(
    {"lookup"},
    "Enriches each record with what a store holds for its key. Keys are fetched in batches, each once, and "
    "cached. While the store is unavailable, records wait and keep their order.");

}  // namespace

void LookupEndpoint::declare_shared(config::LookupSpec& store, config::Options& options) {
  options.add("batch_size", store.batch_size, "The most keys in one request.").at_least(1);
  options
      .add("in_flight", store.in_flight,
           "How many requests may be under way at once, each on its own connection.")
      .at_least(1);
}

void LookupStepSpec::declare(config::Options& options) {
  options.add("from", from, "The store to read.").required();
  options
      .add("key", key,
           "What to look up: a string as it is, anything else as JSON. An array is a list of keys, and gives "
           "a list of results. Null is a miss.")
      .required();
  options.add("into", into,
              "The field of the body that takes the result, such as `customer` or `order.customer`; `.` "
              "replaces the body.");
  options.add("as", as,
              "Instead of `into`: the variable that takes the result, for later steps and the sinks.");
  options
      .add("on_miss", on_miss,
           "What becomes of a record whose key is not in the store: it goes on with `default` as the result, "
           "is dropped, or is dead-lettered.")
      .one_of({"keep", "drop", "reject"});
  options.add("default", default_node, "The result of a miss: any value. Without it, null.");
  options.add("cache", cache.enabled, "Whether answers are used again.");
  options.add("cache_size", cache.size, "The memory for answers. Past it the oldest are dropped.");
  options.add("cache_for", cache.lifetime, "How long an answer is used again.");
  options.add("cache_misses_for", cache.miss_lifetime, "How long a miss is used again.");
}

Status LookupStepSpec::prepare(const config::Node& node, config::Scope& scope) {
  if (into.has_value() == as.has_value()) {
    return node.error("a lookup step needs either \"into\", a field for its result, or \"as\", a variable");
  }
  if (on_miss != "keep" && node.find("default") != nullptr) {
    return node.find("default")->error("with on_miss: {} the default is never used; remove one of them",
                                       on_miss);
  }
  if (as) return declare_variable(*as, *node.find("as"), scope);
  fields = WEIR_TRY(parse_fields(*node.find("into")));
  return {};
}

Result<Step> LookupStepSpec::open(const Context& context) const {
  std::vector<std::unique_ptr<Lookup>> connections(from.spec->in_flight);
  for (auto& connection : connections) connection = WEIR_TRY(open_for_lane(*from.spec, context));
  return std::make_unique<LookupStep>(*this, std::move(connections), context);
}

}  // namespace weir::steps

namespace weir::config {

Status OptionType<steps::LookupEndpoint>::parse(const Node& node, Scope& scope,
                                                steps::LookupEndpoint& target) {
  constexpr size_t max_in_flight = 256;  // each has a thread
  target.spec =
      WEIR_TRY(parse_endpoint<LookupSpec>(node, scope, "lookup", &steps::LookupEndpoint::declare_shared));
  if (target.spec->in_flight > max_in_flight) return node.error("in_flight can be at most {}", max_in_flight);
  return {};
}

}  // namespace weir::config
