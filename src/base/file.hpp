#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>
#include <utility>

#include "base/error.hpp"

namespace weir {

/// Owns a file descriptor, or none if it is negative.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// A whole file that the user named, such as a pipeline or a module. Failing is a configuration error.
Result<std::string> read_file(const std::filesystem::path& path, size_t limit_bytes);

}  // namespace weir
