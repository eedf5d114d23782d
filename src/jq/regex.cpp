#include "jq/regex.hpp"

#define ONIG_ESCAPE_UCHAR_COLLISION
#include <oniguruma.h>

#include <array>
#include <map>
#include <mutex>

namespace weir::jq {
namespace {

const OnigUChar* bytes_of(const char* text) { return reinterpret_cast<const OnigUChar*>(text); }

void free_region(OnigRegion* region) { onig_region_free(region, 1); }

std::optional<OnigOptionType> options_for(std::string_view flags) {
  constexpr std::string_view letters = "gixmspln";
  constexpr std::array<OnigOptionType, letters.size()> meanings{
      ONIG_OPTION_NONE,         ONIG_OPTION_IGNORECASE,    ONIG_OPTION_EXTEND,
      ONIG_OPTION_MULTILINE,    ONIG_OPTION_SINGLELINE,    ONIG_OPTION_MULTILINE | ONIG_OPTION_SINGLELINE,
      ONIG_OPTION_FIND_LONGEST, ONIG_OPTION_FIND_NOT_EMPTY};
  OnigOptionType options = ONIG_OPTION_CAPTURE_GROUP;
  for (const char flag : flags) {
    if (!letters.contains(flag)) return std::nullopt;
    options |= meanings.at(letters.find(flag));
  }
  return options;
}

std::string error_text(int code, OnigErrorInfo* details) {
  std::array<OnigUChar, ONIG_MAX_ERROR_MESSAGE_LEN> text{};
  return {text.begin(), text.begin() + onig_error_code_to_str(text.data(), code, details)};
}

int note_name(const OnigUChar* name, const OnigUChar* end, int count, int* groups, OnigRegex, void* names) {
  for (const int group : std::span(groups, count)) {
    static_cast<Value*>(names)[group] =
        Value::string({reinterpret_cast<const char*>(name), reinterpret_cast<const char*>(end)});
  }
  return 0;
}

// Oniguruma sets up its tables on first use, with no lock of its own.
int compile_alone(OnigRegex* compiled, std::string_view pattern, OnigOptionType options,
                  OnigErrorInfo* details) {
  constexpr unsigned deepest_pattern = 256;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  OnigEncoding encoding = ONIG_ENCODING_UTF8;
  onig_initialize(&encoding, 1);
  onig_set_parse_depth_limit(deepest_pattern);
  return onig_new(compiled, bytes_of(pattern.begin()), bytes_of(pattern.end()), options, encoding,
                  ONIG_SYNTAX_PERL_NG, details);
}

struct Workspace {
  static constexpr unsigned most_stack_entries = 4'000'000;

  Workspace() {
    onig_set_match_stack_limit_size_of_match_param(limits.get(), most_stack_entries);
    onig_set_retry_limit_in_match_of_match_param(limits.get(), 0);
  }

  Handle<OnigRegion, free_region> region{onig_region_new()};
  Handle<OnigMatchParam, onig_free_match_param> limits{onig_new_match_param()};
  std::vector<std::string_view> groups;
};

}  // namespace

void Regex::release(re_pattern_buffer* compiled) { onig_free(compiled); }

std::shared_ptr<const Regex> Regex::compile(Run& run, Value pattern, Value flags) {
  const auto refused = [](Value) { return nullptr; };
  if (!pattern.is(Kind::string)) return refused(run.refuse(pattern, "is not a string"));
  if (!flags.is(Kind::string) && !flags.is(Kind::null)) return refused(run.refuse(flags, "is not a string"));
  const std::string_view letters = flags.is(Kind::string) ? run.text(flags) : "";
  const std::optional<OnigOptionType> options = options_for(letters);
  if (!options) return refused(run.fail("{} is not a valid modifier string", letters));

  const std::string text(run.text(pattern));
  run.step(100 + (20 * text.size()));
  OnigRegex compiled = nullptr;
  OnigErrorInfo details{};
  const int status = compile_alone(&compiled, text, *options, &details);
  if (status != ONIG_NORMAL) return refused(run.fail("Regex failure: {}", error_text(status, &details)));
  auto regex = std::make_shared<Regex>();
  regex->compiled_.reset(compiled);
  regex->global_ = letters.contains('g');
  regex->names_.resize(onig_number_of_captures(compiled) + 1, Value::null());
  onig_foreach_name(compiled, note_name, regex->names_.data());
  return regex;
}

std::shared_ptr<const Regex> Regex::cached(Run& run, Value pattern, Value flags) {
  constexpr size_t most_remembered = 512;
  constexpr size_t longest_remembered = 16'384;
  if (!pattern.is(Kind::string) || (!flags.is(Kind::string) && !flags.is(Kind::null)))
    return compile(run, pattern, flags);
  const std::string_view letters = flags.is(Kind::string) ? run.text(flags) : "";
  if (!options_for(letters) || pattern.raw().size() > longest_remembered) return compile(run, pattern, flags);
  thread_local std::map<std::string, std::shared_ptr<const Regex>> remembered;
  thread_local std::string key;
  key.assign(letters).append("/").append(run.text(pattern));
  if (const auto found = remembered.find(key); found != remembered.end()) return found->second;
  std::shared_ptr<const Regex> regex = compile(run, pattern, flags);
  if (remembered.size() == most_remembered) remembered.clear();
  if (regex != nullptr) remembered.emplace(key, regex);
  return regex;
}

// Oniguruma does not say how much it backtracked, so it gets a small allowance, and then larger ones that are
// each paid for in steps.
std::span<const std::string_view> Regex::search(Run& run, std::string_view text, size_t from) const {
  thread_local Workspace workspace;
  if (text.data() == nullptr) text = "";
  OnigRegion* region = workspace.region.get();
  const OnigUChar* begin = bytes_of(text.begin());
  const OnigUChar* end = bytes_of(text.end());
  int found = ONIGERR_RETRY_LIMIT_IN_SEARCH_OVER;
  for (size_t retries = 2000 + (4 * (text.size() - from)); found == ONIGERR_RETRY_LIMIT_IN_SEARCH_OVER;
       retries *= 4) {
    onig_set_retry_limit_in_search_of_match_param(workspace.limits.get(), retries);
    found = onig_search_with_param(compiled_.get(), begin, end, begin + from, end, region, ONIG_OPTION_NONE,
                                   workspace.limits.get());
    if (found == ONIGERR_RETRY_LIMIT_IN_SEARCH_OVER) run.step(4 * retries);
  }
  if (found < ONIG_MISMATCH)
    throw LimitExceeded(fmt::format("has a regex that passes a limit: {}", error_text(found, nullptr)));
  run.step(10 + (((found == ONIG_MISMATCH ? text.size() : region->end[0]) - from) / 8));
  if (found == ONIG_MISMATCH) return {};
  workspace.groups.assign(names_.size(), {});
  for (int i = 0; i < region->num_regs; ++i) {
    if (region->beg[i] >= 0)
      workspace.groups[i] = text.substr(region->beg[i], region->end[i] - region->beg[i]);
  }
  return workspace.groups;
}

}  // namespace weir::jq
