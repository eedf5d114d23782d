#pragma once

#include <deque>
#include <map>

#include "connectors/objects/object_store.hpp"
#include "formats/file_encoder.hpp"

namespace weir::connectors {

/// The objects that one sink is writing: when each is started, rolled and published.
class ObjectSet {
 public:
  struct Settings {
    std::shared_ptr<ObjectStore> store;
    const Clock& clock;
    std::string base;       ///< A message's target follows it. Together they name an object, or a folder.
    std::string extension;  ///< For the objects in a folder.
    bool endless;
    bool appends;  ///< Whether an object is published after each write, and stays open.
    uint64_t roll_bytes;
    Duration roll_every;
  };

  ObjectSet(Settings settings, formats::FileEncoder& encoder, const std::stop_token& cancel);

  Status open(std::string_view target);
  /// The messages have one target.
  Status write(std::span<Message* const> messages);

  std::optional<Instant> commit_due() const;
  Status commit();

 private:
  struct Open {
    std::unique_ptr<ObjectOutput> output;
    std::unique_ptr<formats::FileWriter> writer;
    Instant started;
    bool rolls = false;
    bool unpublished = true;
  };
  using Targets = std::map<std::string, Open, std::less<>>;

  std::string part_name();
  Status flush_fullest();
  Status close(Targets::iterator object);
  Status close_all();
  Status publish_closed();

  Settings settings_;
  formats::FileEncoder& encoder_;
  const std::stop_token& cancel_;
  std::string run_name_;
  uint64_t parts_ = 0;
  int64_t last_part_ms_ = 0;
  Targets open_;
  size_t held_bytes_ = 0;
  std::deque<std::unique_ptr<ObjectOutput>> closed_;
  std::optional<Instant> first_uncommitted_;
};

}  // namespace weir::connectors
