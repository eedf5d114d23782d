#include "formats/key_values.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"

namespace weir::formats {
namespace {

bool is_separator(char c) { return c == '=' || c == ':'; }

struct Pair {
  std::string_view text;
  size_t key_size;

  std::string_view key() const { return text.substr(0, key_size); }
  bool has_value() const { return key_size < text.size(); }
  Value value() const {
    return has_value() ? Value::string(text.substr(key_size + 1)).stable() : Value::null();
  }
};

template <class Visit>
void for_each_pair(std::string_view text, char delimiter, Visit visit) {
  for (size_t start = 0; start <= text.size();) {
    const std::string_view pair = text.substr(start, text.find(delimiter, start) - start);
    visit(Pair{pair, static_cast<size_t>(std::ranges::find_if(pair, is_separator) - pair.begin())});
    start += pair.size() + 1;
  }
}

class MemberFinder {
 public:
  explicit MemberFinder(std::span<const Member> members) : members_(members) {}

  /// The number of members if there is none of that name.
  size_t find(std::string_view name) {
    constexpr size_t most_searched = 64;
    if (members_.size() <= most_searched)
      return std::ranges::find(members_, name, &Member::name) - members_.begin();
    for (size_t index = indexes_.size(); index < members_.size(); ++index)
      indexes_[members_[index].name()] = index;
    const auto found = indexes_.find(name);
    return found == indexes_.end() ? members_.size() : found->second;
  }

 private:
  std::span<const Member> members_;
  std::unordered_map<std::string_view, size_t> indexes_;
};

class KeyValueMessages final : public MessageFormat {
 public:
  explicit KeyValueMessages(char delimiter) : delimiter_(delimiter) {}

  void decode(Batch& batch) const override {
    const bool all_utf8 = is_utf8(batch.input().view());
    size_t expected = 4;
    decode_rows(batch, [&](std::string_view text) -> Result<Value> {
      if (!all_utf8 && !is_utf8(text)) return bad_record("the text is not UTF-8");
      ObjectBuilder object(batch.arena(), expected);
      for_each_pair(text, delimiter_, [&](const Pair& pair) {
        if (!pair.text.empty()) object.set(Value::string(pair.key()).stable(), pair.value());
      });
      expected = std::clamp<size_t>(object.size(), 1, 32);
      return object.finish();
    });
  }

  Status encode(const Row& row, Buffer& out, Arena& scratch) const override {
    if (!row.body.is(Kind::object)) return bad_record("only an object can be written as keys and values");
    const std::span<const Member> members = row.body.members(scratch);
    // For each member, the pair that it was read from: of a key that repeats, the last.
    const std::span sources(scratch.allocate<const char*>(members.size()), members.size());
    std::ranges::fill(sources, nullptr);
    const std::span<const Original> originals = match(row.record->bytes, members, sources, scratch);

    const size_t start = out.size();
    for (const auto& [pair, index] : originals) {
      if (index == members.size() && !pair.text.empty()) continue;
      if (index < members.size() && sources[index] == pair.text.data() &&
          !members[index].value.identical_to(pair.value())) {
        WEIR_TRY(write_pair(members[index], pair.has_value() ? pair.text[pair.key_size] : '=', out, scratch));
      } else {
        out.append(pair.text);
      }
      out.push_back(delimiter_);
    }
    for (size_t i = 0; i < members.size(); ++i) {
      if (sources[i] != nullptr) continue;
      WEIR_TRY(write_pair(members[i], '=', out, scratch));
      out.push_back(delimiter_);
    }
    if (out.size() == start)
      out.push_back(delimiter_);  // an empty line would be no record
    else
      out.truncate(out.size() - 1);
    return {};
  }

  std::string_view content_type() const override { return "text/plain; charset=utf-8"; }

 private:
  struct Original {
    Pair pair;
    size_t index;  // among the members, or their number if it is gone
  };

  // Nothing if the record shares no key with the row, as when it was read in another format.
  std::span<const Original> match(std::string_view bytes, std::span<const Member> members,
                                  std::span<const char*> sources, Arena& scratch) const {
    auto* originals = scratch.allocate<Original>(std::ranges::count(bytes, delimiter_) + 1);
    size_t count = 0;
    size_t expected = 0;
    bool related = false;
    MemberFinder finder(members);
    for_each_pair(bytes, delimiter_, [&](const Pair& pair) {
      size_t index = expected;
      if (index >= members.size() || !same_bytes(members[index].name(), pair.key()))
        index = finder.find(pair.key());
      if (pair.text.empty()) index = members.size();
      if (index < members.size()) {
        sources[index] = pair.text.data();
        expected = index + 1;
        related = true;
      }
      originals[count++] = {pair, index};
    });
    return {originals, related ? count : 0};
  }

  Status write_pair(const Member& member, char separator, Buffer& out, Arena& scratch) const {
    const size_t start = out.size();
    out.append(member.name());
    if (!member.value.is(Kind::null)) {
      out.push_back(separator);
      write_raw(member.value, out, scratch);
    }
    const auto breaks_pair = [&](char c) { return c == delimiter_ || c == '\n' || c == '\r'; };
    if (std::ranges::none_of(member.name(), is_separator) &&
        std::ranges::none_of(out.view().substr(start), breaks_pair))
      return {};
    return bad_record(
        "the field \"{}\" holds \"{}\" or a line end, or its name \":\" or \"=\", which this format cannot "
        "escape",
        printable(abbreviate(member.name(), 100)), printable({&delimiter_, 1}));
  }

  char delimiter_;
};

}  // namespace

std::shared_ptr<const MessageFormat> key_value_messages(char delimiter) {
  return std::make_shared<KeyValueMessages>(delimiter);
}

}  // namespace weir::formats
