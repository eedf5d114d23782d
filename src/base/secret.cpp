#include "base/secret.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <mutex>
#include <vector>

#include "base/text.hpp"

namespace weir {
namespace {

struct KnownSecrets {
  std::mutex mutex;
  std::vector<std::string> longest_first;
};

KnownSecrets& known_secrets() {
  static KnownSecrets secrets;
  return secrets;
}

// A short password is hidden only as a whole word, or "a" would blank a letter out of every message.
bool stands_for_secret(std::string_view text, size_t at, size_t size) {
  const auto in_word = [&](size_t i) {
    return i < text.size() && std::isalnum(static_cast<unsigned char>(text[i])) != 0;
  };
  return size >= 8 || (!in_word(at - 1) && !in_word(at + size));
}

}  // namespace

Secret::Secret(std::string value) : value_(std::move(value)) {
  auto& [mutex, secrets] = known_secrets();
  const std::scoped_lock lock(mutex);
  if (value_.empty() || std::ranges::contains(secrets, value_)) return;
  secrets.insert(std::ranges::upper_bound(secrets, value_.size(), std::greater{}, &std::string::size),
                 value_);
}

std::string redact(std::string_view text) {
  std::string result(text);
  auto& [mutex, secrets] = known_secrets();
  const std::scoped_lock lock(mutex);
  for (const std::string& secret : secrets) {
    for (size_t at = result.find(secret); at != std::string::npos; at = result.find(secret, at + 1)) {
      if (!stands_for_secret(result, at, secret.size())) continue;
      result.replace(at, secret.size(), "***");
      at += 2;
    }
  }
  return result;
}

bool names_a_secret(std::string_view name) {
  static constexpr std::array parts{"password", "passwd",     "secret",    "authorization",
                                    "cookie",   "credential", "signature", "apikey",
                                    "api_key",  "api-key",    "key.pem",   "jaas"};
  const std::string lower = to_lower(name);
  return lower == "key" || lower == "sig" || lower.ends_with("token") ||
         std::ranges::any_of(parts, [&](const char* part) { return lower.contains(part); });
}

}  // namespace weir
