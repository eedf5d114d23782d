#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <array>

#include "base/handle.hpp"
#include "jq/builtins/builtin.hpp"

namespace weir::jq {
namespace {

using Digest = std::array<unsigned char, 32>;
using Bytes = std::span<const unsigned char>;

// Fetched once, because OpenSSL would search for it under a lock at each use.
const EVP_MD* sha256_algorithm() {
  static const Handle<EVP_MD, EVP_MD_free> algorithm(EVP_MD_fetch(nullptr, "SHA256", nullptr));
  return algorithm.get();
}

Digest digest_of(Run& run, Value input) {
  const std::string_view text = run.text(to_string(run, input));
  run.scan(512 + (8 * text.size()));
  Digest digest{};
  WEIR_ASSERT(EVP_Digest(text.data(), text.size(), digest.data(), nullptr, sha256_algorithm(), nullptr) == 1);
  return digest;
}

char* write_hex(char* to, Bytes bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  for (const unsigned char byte : bytes) {
    *to++ = digits[byte >> 4];
    *to++ = digits[byte & 0xf];
  }
  return to;
}

Value hex(Run& run, const Digest& digest) {
  char* begin = run.arena.allocate<char>(2 * digest.size());
  return Value::plain_string({begin, write_hex(begin, digest)});
}

Value hmac(Run& run, Value input, Value key) {
  if (!key.is(Kind::string)) return run.fail("hmac needs a string as its key, not {}", kind_name(key.kind()));
  const std::string_view secret = run.text(key);
  const std::string_view text = run.text(to_string(run, input));
  run.scan(4096 + (8 * text.size()));
  Digest digest{};
  WEIR_ASSERT(HMAC(sha256_algorithm(), secret.empty() ? "" : secret.data(), static_cast<int>(secret.size()),
                   reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
                   nullptr) != nullptr);
  return hex(run, digest);
}

// They last until the next call on this thread.
std::span<unsigned char> random_bytes(size_t count) {
  thread_local std::array<unsigned char, 1024> pool;
  thread_local size_t left = 0;
  if (left < count) {
    WEIR_ASSERT(RAND_bytes(pool.data(), pool.size()) == 1);
    left = pool.size();
  }
  left -= count;
  return std::span(pool).subspan(left, count);
}

Value fraction(Bytes bytes) {
  uint64_t bits = 0;
  for (const unsigned char byte : bytes.first(sizeof bits)) bits = (bits << 8) | byte;
  return Value::real(static_cast<double>(bits >> 11) * 0x1p-53);
}

Value uuid(Run& run, Value) {
  std::span<unsigned char> bytes = random_bytes(16);
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  char* const begin = run.arena.allocate<char>(37);
  char* end = begin;
  for (const size_t group : {4, 2, 2, 2, 6}) {
    end = copy_bytes(write_hex(end, bytes.first(group)), "-");
    bytes = bytes.subspan(group);
  }
  return Value::plain_string({begin, end - 1});
}

constexpr auto builtins = std::to_array<Builtin>({
    {"uuid", "A new random UUID, of version 4.", uuid},
    {"sha256", "The SHA-256 of `tostring`, in hex.",
     [](Run& run, Value input) { return hex(run, digest_of(run, input)); }},
    {"hmac($key)", "The HMAC-SHA256 of `tostring`, in hex.", hmac},
    {"random", "A new random number, from 0 up to but without 1.",
     [](Run&, Value) { return fraction(random_bytes(8)); }},
    {"random($seed)", "Such a number that depends on the seed alone, which may be any value.",
     [](Run& run, Value, Value seed) { return fraction(digest_of(run, seed)); }},
});

}  // namespace

Family identifier_builtins() { return {"Hashes and random values (not in jq)", builtins}; }

}  // namespace weir::jq
