#include <algorithm>
#include <array>

#include "jq/arithmetic.hpp"
#include "jq/builtins/builtin.hpp"
#include "jq/regex.hpp"
#include "jq/unicode.hpp"
#include "record/edit.hpp"

namespace weir::jq {
namespace {

using Groups = std::span<const std::string_view>;

/// One regex on one string.
struct Search {
  Run& run;
  const Regex& regex;
  bool global;
  Value subject;
  std::string_view text;
  const Node* replacement;
  Env env;

  /// The groups last only until `visit` runs some other node.
  bool each_match(FunctionRef<bool(Groups)> visit) const {
    for (size_t from = 0; from <= text.size();) {
      const Groups groups = regex.search(run, text, from);
      if (groups.empty()) break;
      const size_t end = groups[0].end() - text.begin();
      const bool stuck = groups[0].empty() || end <= from;
      from = stuck ? end + std::max<size_t>(1, code_point_offset(text.substr(end), 1)) : end;
      if (!visit(groups)) return false;
      if (!global) break;
    }
    return true;
  }

  Value part(std::string_view group) const {
    return group.data() == nullptr ? Value::null() : substring(subject, group);
  }
  Value between(const char* begin, const char* end) const {
    return substring(subject, {begin, std::max(begin, end)});
  }
  // A cached regex can go before its results do.
  Value name(size_t group) const {
    const Value text_or_null = regex.names()[group];
    return text_or_null.is(Kind::null) ? text_or_null : run.string(text_or_null.raw());
  }

  Value named_groups(Groups groups) const {
    ObjectBuilder object(run.arena, groups.size() - 1);
    for (size_t i = 1; i < groups.size(); ++i) {
      if (const Value key = name(i); key.is(Kind::string)) object.set(key, part(groups[i]));
    }
    return object.finish();
  }
};

using Action = bool (*)(const Search&, Emit<Value>);

bool test(const Search& search, Emit<Value> emit) {
  return emit(Value::boolean(!search.regex.search(search.run, search.text, 0).empty()));
}

Value key(std::string_view name) { return Value::plain_string(name).stable(); }

bool match(const Search& search, Emit<Value> emit) {
  Arena& arena = search.run.arena;
  const char* counted_to = search.text.begin();
  int64_t count = 0;
  const auto describe = [&](std::string_view group, Member extra, bool is_capture) {
    if (group.data() != nullptr) {
      const auto [low, high] = std::minmax({counted_to, group.data()});
      count += (group.data() == high ? 1 : -1) * static_cast<int64_t>(count_code_points({low, high}));
      counted_to = group.data();
    }
    std::array members{Member{key("offset"), Value::integer(group.data() == nullptr ? -1 : count)},
                       Member{key("length"), number_of(count_code_points(group))},
                       Member{key("string"), search.part(group)}, extra};
    if (is_capture && group.empty()) std::swap(members[1], members[2]);  // as jq orders them
    return Value::object(arena.copy(std::span<const Member>(members)));
  };
  return search.each_match([&](Groups groups) {
    ArrayBuilder captures(arena, groups.size() - 1);
    for (size_t i = 1; i < groups.size(); ++i)
      captures.add(describe(groups[i], {key("name"), search.name(i)}, true));
    return emit(describe(groups[0], {key("captures"), captures.finish()}, false));
  });
}

bool capture(const Search& search, Emit<Value> emit) {
  return search.each_match([&](Groups groups) { return emit(search.named_groups(groups)); });
}

bool scan(const Search& search, Emit<Value> emit) {
  return search.each_match([&](Groups groups) {
    if (groups.size() == 1) return emit(search.part(groups[0]));
    ArrayBuilder parts(search.run.arena, groups.size() - 1);
    for (const std::string_view group : groups.subspan(1)) parts.add(search.part(group));
    return emit(parts.finish());
  });
}

bool splits(const Search& search, Emit<Value> emit) {
  const char* rest = search.text.begin();
  const bool ended = search.each_match([&](Groups groups) {
    return emit(search.between(std::exchange(rest, groups[0].end()), groups[0].begin()));
  });
  return ended && emit(search.between(rest, search.text.end()));
}

// Each output of the replacement builds a result of its own, which is an array of pieces until the end.
bool substitute(const Search& search, Emit<Value> emit) {
  Run& run = search.run;
  fmt::basic_memory_buffer<ArrayBuilder*, 2> results;
  const bool ignores_groups = search.replacement->constant().present();
  const char* rest = search.text.begin();
  const bool ended = search.each_match([&](Groups groups) {
    const Value gap = search.between(std::exchange(rest, groups[0].end()), groups[0].begin());
    size_t number = 0;
    return for_each(*search.replacement, run, ignores_groups ? gap : search.named_groups(groups), search.env,
                    [&](Value piece) {
                      if (!piece.is(Kind::string) && !piece.is(Kind::null))
                        return !is_raised(add(run, gap, piece));
                      if (number == results.size())
                        results.push_back(run.arena.make(ArrayBuilder(run.arena)));
                      ArrayBuilder& pieces = *results[number++];
                      pieces.add(gap);
                      if (piece.is(Kind::string)) pieces.add(piece);
                      return true;
                    });
  });
  if (!ended) return false;
  for (ArrayBuilder* pieces : results) {
    pieces->add(search.between(rest, search.text.end()));
    if (!emit(run.concatenate(pieces->elements()))) return false;
  }
  return results.size() > 0 || emit(search.subject);
}

class RegexCall final : public Node {
 public:
  struct Parts {
    Action action;
    bool always_global;
    const Node* pattern;
    const Node* flags;  // null where the pattern may be [regex, flags]
    const Node* replacement;
    std::shared_ptr<const Regex> compiled;  // if the pattern and flags are constant and valid
  };
  RegexCall(Parts parts, bool many) : Node(many), parts_(std::move(parts)) {}

  bool each(Run& run, Value input, Env env, Emit<Value> emit) const override {
    if (parts_.compiled != nullptr)
      return check_subject(run, input) && act(run, input, env, *parts_.compiled, emit);
    const auto with = [&](Value pattern, Value flags) {
      if (!check_subject(run, input)) return false;
      const std::shared_ptr<const Regex> regex = Regex::cached(run, pattern, flags);
      return regex != nullptr && act(run, input, env, *regex, emit);
    };
    return parts_.pattern->each(run, input, env, [&](Value pattern) {
      if (parts_.flags != nullptr)
        return parts_.flags->each(run, input, env, [&](Value flags) { return with(pattern, flags); });
      if (pattern.is(Kind::string)) return with(pattern, Value::null());
      const size_t size = pattern.is(Kind::array) ? pattern.size(run.arena) : 0;
      if (size == 0) return !is_raised(run.fail("{} not a string or array", kind_name(pattern.kind())));
      return with(pattern.element(0, run.arena), size > 1 ? pattern.element(1, run.arena) : Value::null());
    });
  }

 private:
  static bool check_subject(Run& run, Value input) {
    return input.is(Kind::string) ||
           !is_raised(run.refuse(input, "cannot be matched, as it is not a string"));
  }
  bool act(Run& run, Value input, Env env, const Regex& regex, Emit<Value> emit) const {
    const std::string_view text = input.raw().empty() ? "" : run.text(input);
    return parts_.action(
        {run, regex, parts_.always_global || regex.global(), input, text, parts_.replacement, env}, emit);
  }

  Parts parts_;
};

// The arguments are the regex, for `substitute` the replacement, and the flags if any.
template <Action action, bool always_global = false>
const Node* make_search(Graph& graph, const Nodes& arguments) {
  const size_t flags_at = action == substitute ? 2 : 1;
  RegexCall::Parts parts{action, always_global, arguments[0],
                         arguments.size() > flags_at ? arguments[flags_at] : nullptr,
                         action == substitute ? arguments[1] : nullptr};
  Arena arena;
  Run run(arena);
  const Value flags = parts.flags == nullptr ? Value::null() : parts.flags->constant();
  if (parts.pattern->constant().present() && flags.present())
    parts.compiled = Regex::compile(run, parts.pattern->constant(), flags);
  const bool one_match = parts.compiled != nullptr && !always_global && !parts.compiled->global();
  const bool one_result = action == test || action == substitute || one_match;
  return graph.add<RegexCall>(std::move(parts), any_many(arguments) || !one_result);
}

constexpr auto builtins = std::to_array<Builtin>({
    {"test($regex)", "Whether the string matches.", make_search<test>},
    {"test($regex; $flags)", "The same, with flags: any of g i x m s p l n.", make_search<test>},
    {"match($regex)", "The first match's offset, length, string and captures.", make_search<match>},
    {"match($regex; $flags)", "The same, for each match if the flags have g.", make_search<match>},
    {"capture($regex)", "An object of the named groups.", make_search<capture>},
    {"capture($regex; $flags)", "The same, with flags.", make_search<capture>},
    {"scan($regex)", "Each match, or an array of its groups.", "scan($regex; null)"},
    {"scan($regex; $flags)", "The same, with flags.", make_search<scan, true>},
    {"splits($regex)", "Each part between the matches.", "splits($regex; null)"},
    {"splits($regex; $flags)", "The same, with flags.", make_search<splits, true>},
    {"split($regex; $flags)", "An array of the parts between the matches.", "[splits($regex; $flags)]"},
    {"sub($regex; replacement)", "Replaces the first match; the replacement sees the named groups.",
     "sub($regex; replacement; null)"},
    {"sub($regex; replacement; $flags)", "The same, with flags.", make_search<substitute>},
    {"gsub($regex; replacement)", "Replaces every match.", "gsub($regex; replacement; null)"},
    {"gsub($regex; replacement; $flags)", "The same, with flags.", make_search<substitute, true>},
});

}  // namespace

Family regex_builtins() { return {"Regular expressions", builtins}; }

}  // namespace weir::jq
