#pragma once

#include "connectors/changes/change.hpp"
#include "connectors/sql/changes/followed_table.hpp"
#include "connectors/sql/changes/wire.hpp"
#include "record/source.hpp"

namespace weir::connectors {

/// Gathers a table's changes as the server wrote them, for a worker to decode. The snapshot's rows and the
/// stream's go through one conversion.
class ChangeBatch {
 public:
  using Layout = std::shared_ptr<const RowLayout>;
  using Cells = std::span<const WireCell>;

  struct Change {
    enum class Form : uint8_t {
      line,     ///< As `COPY` writes a row.
      cells,    ///< As the stream does.
      erasure,  ///< The same, of which only the key counts.
      truncate,
      sweep,
      gone,  ///< It was to be read again, but has been deleted since.
    };

    Form form;
    Version version;
    uint64_t position = 0;
    std::optional<int64_t> time_ms;
    const RowLayout* layout = nullptr;
    size_t offset = 0;
    size_t size = 0;
  };

  explicit ChangeBatch(std::string origin) : origin_(std::move(origin)) {}

  void add(Change change, const Layout& layout = {}, std::string_view bytes = {});
  void add(Change change, const Layout& layout, Cells cells);
  /// For a row that lacks columns. `transaction` made the change.
  void add_incomplete(Change change, const Layout& layout, Cells cells, uint32_t transaction);
  /// Reads the incomplete rows from the table, which has `layout` now. Returns false, and must be called
  /// again, while other sessions cannot yet see the transactions that changed them.
  Result<bool> complete(FollowedTable& table, const Layout& layout);

  size_t size() const { return changes_.size(); }
  bool full() const { return weight_ >= Source::batch_bytes; }

  /// Returns the batch, and starts a new one.
  Batch finish();

 private:
  void place(Change& change, const Layout& layout, std::string_view bytes);

  std::string origin_;
  Batch batch_;
  std::vector<Change> changes_;
  const RowLayout* last_layout_ = nullptr;
  size_t weight_ = 0;
  Buffer encoded_;

  std::vector<size_t> incomplete_;
  std::vector<std::vector<std::string>> incomplete_keys_;
  std::string transactions_;
};

}  // namespace weir::connectors
