#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "base/function_ref.hpp"
#include "connectors/objects/object_store.hpp"
#include "formats/file_encoder.hpp"

// While a source ingests files, each sink that is a folder writes one object for each range of a file's rows,
// named after the file's key and version and that range. The sink only gathers them, and the source publishes
// them once all the file's rows are acknowledged. So a second attempt replaces what the first left, and never
// adds to it.

namespace weir::connectors {

/// The folders that get the same bytes, and what encodes them.
struct Destination {
  struct Folder {
    std::shared_ptr<ObjectStore> store;
    std::string name;
  };

  std::string signature;  ///< Equal for sinks that make the same bytes of a file.
  std::shared_ptr<formats::FileEncoder> encoder;
  std::string extension;
  std::vector<Folder> folders;
};

/// The unpublished objects of one file. Destroying it discards them.
class Landing {
 public:
  Landing(std::string id, std::stop_token cancel) : id_(std::move(id)), cancel_(std::move(cancel)) {}

  /// The first position of the range that holds this one. Position 0, which stands for the rest of a broken
  /// file, is a range of its own.
  static int64_t range_of(int64_t position) {
    return position < 1 ? 0 : position - ((position - 1) % range_rows);
  }

  /// The messages have one target and one range. Each destination is written by one thread.
  Status write(const Destination& destination, int64_t range, std::span<Message* const> messages);

  /// No row before this position is still to come, so earlier ranges need no more memory.
  void settled_before(int64_t position) { open_from_ = range_of(position); }

  /// After the last `write`. `persist` repeats a call that is `unavailable`.
  Status publish(FunctionRef<Status(FunctionRef<Status()>)> persist);

 private:
  static constexpr int64_t range_rows = 1'000'000;

  // The same bytes in several objects.
  struct Copies final : formats::ByteSink {
    Status write(std::span<const std::string_view> pieces) override;
    bool can_start_over() const override { return true; }
    Result<std::unique_ptr<formats::ByteStream>> start_over() override;

    std::vector<std::unique_ptr<ObjectOutput>> outputs;
  };
  struct Part {
    Copies copies;
    std::unique_ptr<formats::FileWriter> writer;
  };
  struct Parts {
    std::map<std::pair<int64_t, std::string>, Part> open;  // by range and target
    std::vector<std::unique_ptr<ObjectOutput>> finished;
    std::map<std::string, bool> has_first_range;  // by target
    size_t held_bytes = 0;
  };

  std::string name_of(const Destination& destination, int64_t range, std::string_view target) const;
  Status open(Part& part, const Destination& destination, const std::string& name) const;
  static Status finish_before(int64_t range, Parts& parts);
  Status remove_first_range(const Destination& destination, std::string_view target) const;

  const std::string id_;
  const std::stop_token cancel_;
  std::atomic<int64_t> open_from_ = 0;
  std::mutex mutex_;
  std::map<const Destination*, Parts> parts_;
};

/// Where the source and the sinks of one lane meet.
class Landings {
 public:
  /// For the source, which is opened before its sinks.
  static std::shared_ptr<Landings> create(const Context& context);
  /// For a sink. Null unless its source ingests files.
  static std::shared_ptr<Landings> find(const Context& context);

  /// Adds the folder of `wanted` to an earlier destination with its signature and returns null, or else keeps
  /// and returns `wanted`.
  const Destination* join(Destination wanted);
  /// The sinks have all been opened. Any that ask later belong to another edition of the pipeline.
  void seal();
  /// As `ObjectStore::shown` gives them.
  std::vector<std::string> folders() const;

  void begin(const std::string& origin, std::shared_ptr<Landing> landing);
  void end(const std::string& origin);
  /// Null if no such file is being ingested.
  std::shared_ptr<Landing> of(std::string_view origin) const;

 private:
  mutable std::mutex mutex_;
  bool sealed_ = false;
  std::vector<std::unique_ptr<Destination>> destinations_;
  std::map<std::string, std::shared_ptr<Landing>, std::less<>> open_;
};

}  // namespace weir::connectors
