#include "connectors/ingest/incoming_file.hpp"

#include <xxhash.h>

#include <array>

#include "base/buffer.hpp"
#include "base/text.hpp"
#include "clients/http/uri.hpp"

namespace weir::connectors {
namespace {

std::string hexadecimal(XXH128_hash_t hash) { return fmt::format("{:016x}{:016x}", hash.high64, hash.low64); }

// Long enough to recognise, and with the extension that says the format.
std::string shortened(std::string_view text, size_t limit) {
  if (text.size() <= limit) return std::string(text);
  std::string_view end = text.substr(text.size() - (limit / 2));
  while (!is_utf8(end)) end.remove_prefix(1);
  return fmt::format("{}-{}", digest(text), end);
}

std::string safe_part(std::string_view part) {
  constexpr size_t longest_part = 230;
  if (part.empty()) return "%";
  const bool plain = is_utf8(part) && printable(part) == part && !part.contains('%');
  std::string safe = plain ? std::string(part) : http::percent_encode(part);
  if (safe.starts_with('.')) safe.replace(0, 1, "%2E");
  return shortened(safe, longest_part);
}

}  // namespace

std::string IncomingFile::safe_name() const {
  constexpr size_t longest_name = 700;  // a key in S3 has 1,024 bytes
  std::vector<std::string> parts;
  for (const std::string_view part : split(name, '/')) parts.push_back(safe_part(part));
  const std::string whole = join(parts, "/");
  return whole.size() <= longest_name ? whole
                                      : fmt::format("{}/{}/{}", parts.front(), digest(whole), parts.back());
}

Result<std::optional<std::string>> choose_for_file(const config::Expression& expression,
                                                   std::string_view bucket, std::string_view key) {
  const std::array members{
      Member{Value::string("bucket"), bucket.empty() ? Value::null() : Value::string(bucket)},
      Member{Value::string("key"), Value::string_or_bytes(key)}};
  const Origin origin{key, "file"};
  const Record record{{}, &origin, 1, 0};
  const auto text =
      WEIR_TRY(expression.text({Value::object(members), &record, &no_envelope}, config::fresh_scratch()));
  return text ? std::optional(std::string(*text)) : std::nullopt;
}

std::string digest(std::string_view text) { return hexadecimal(XXH3_128bits(text.data(), text.size())); }

Result<std::string> digest(formats::ByteStream& bytes) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  XXH3_128bits_reset(state.get());
  WEIR_TRY(copy_stream(bytes, [&](std::string_view piece) {
    XXH3_128bits_update(state.get(), piece.data(), piece.size());
    return Status();
  }));
  return hexadecimal(XXH3_128bits_digest(state.get()));
}

Status copy_stream(formats::ByteStream& from, FunctionRef<Status(std::string_view)> to) {
  constexpr size_t piece_bytes = size_t{256} << 10;
  Buffer buffer;
  char* const room = buffer.reserve(piece_bytes);
  while (const size_t count = WEIR_TRY(from.read({room, piece_bytes}))) WEIR_TRY(to({room, count}));
  return {};
}

}  // namespace weir::connectors
