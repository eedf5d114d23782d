#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/function_ref.hpp"
#include "compare/huge_pages.hpp"

namespace weir::compare {

enum class Side : uint8_t { expected, actual };

/// Brings together the payloads that two sides hold under each key, in any order and of any amount. What does
/// not fit in memory goes to a nameless file under `$TMPDIR`.
class Join {
  static constexpr size_t partition_count = 256;

 public:
  static constexpr size_t default_memory_bytes = size_t{256} << 20;

  /// One thread's way in.
  class Writer {
   public:
    explicit Writer(Join& join) : join_(join) {}
    Status add(Side side, std::string_view key, std::string_view payload);

   private:
    friend class Join;
    Join& join_;
    std::array<Buffer, partition_count> open_;
  };

  /// The payloads of one key, in no order. They live only during the call that is shown them.
  struct Group {
    std::string_view key;
    std::span<const std::string_view> expected;
    std::span<const std::string_view> actual;
  };
  /// `thread` is below the number given to `for_each_key`.
  using Visit = FunctionRef<Status(size_t thread, const Group& group)>;

  explicit Join(size_t memory_bytes = default_memory_bytes)
      : memory_bytes_(memory_bytes), memory_(memory_bytes) {}

  /// Lends `work` a writer. Any number of threads may call this at once; do so for each batch.
  Status write(FunctionRef<Status(Writer&)> work);

  /// Call it once, when all has been written. It fails if one key's payloads are far larger than the memory.
  Status for_each_key(size_t threads, Visit visit);

 private:
  struct Extent {
    uint64_t offset;
    size_t size;
  };
  struct Partition {
    std::vector<std::string_view> held;
    std::vector<Extent> spilled;
    size_t bytes = 0;
  };

  Status seal(size_t partition, std::string_view block);
  Status read(Extent extent, Buffer& into) const;
  Status load_share(const Partition& partition, uint32_t share, uint32_t shares, Buffer& into) const;
  Status drain(size_t thread, size_t threads, Visit visit);

  const size_t memory_bytes_;
  HugePages memory_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Writer>> idle_writers_;
  std::array<Partition, partition_count> partitions_;

  Descriptor file_;
  uint64_t file_bytes_ = 0;
  std::atomic<size_t> next_partition_ = 0;
};

}  // namespace weir::compare
