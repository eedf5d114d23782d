#pragma once

#include <sys/mman.h>

#include <atomic>
#include <cstddef>

namespace weir::compare {

/// A fixed amount of memory that is handed out once, from any thread, and filled with zeros when it is first
/// touched. Faulting in small pages would be a quarter of all the work of a comparison.
class HugePages {
 public:
  explicit HugePages(size_t bytes)
      : start_(::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
                      0)),
        size_(start_ == MAP_FAILED ? 0 : bytes) {
    if (size_ > 0) ::madvise(start_, size_, MADV_HUGEPAGE);
  }
  HugePages(const HugePages&) = delete;
  HugePages& operator=(const HugePages&) = delete;
  ~HugePages() {
    if (size_ > 0) ::munmap(start_, size_);
  }

  /// Null if there is not that much left.
  char* take(size_t bytes) {
    for (size_t used = used_; bytes <= size_ - used;) {
      if (used_.compare_exchange_weak(used, used + bytes)) return static_cast<char*>(start_) + used;
    }
    return nullptr;
  }

 private:
  void* const start_;
  const size_t size_;
  std::atomic<size_t> used_ = 0;
};

}  // namespace weir::compare
