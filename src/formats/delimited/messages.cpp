#include "formats/delimited/messages.hpp"

#include "formats/delimited/row_text.hpp"
#include "formats/delimited/table.hpp"

namespace weir::formats {
namespace {

class DelimitedMessages final : public MessageFormat {
 public:
  explicit DelimitedMessages(std::shared_ptr<const DelimitedLayout> layout) : layout_(std::move(layout)) {}

  void decode(Batch& batch) const override {
    DelimitedTable& table = DelimitedTable::make(batch, layout_, batch.rows.size());
    decode_rows(batch, [&](std::string_view bytes) -> Result<Value> {
      Splitter splitter(bytes, layout_->dialect);
      Splitter::Line line;
      const Value body = WEIR_TRY(table.add(splitter, line));
      if (!body.present() || !splitter.done()) return bad_record("the message is not exactly one row");
      return body;
    });
  }

  Status encode(const Row& row, Buffer& out, Arena& scratch) const override {
    return write_delimited_row(row.body, *layout_, out, scratch);
  }

  std::string_view content_type() const override { return "text/csv; charset=utf-8"; }

 private:
  std::shared_ptr<const DelimitedLayout> layout_;
};

}  // namespace

std::shared_ptr<const MessageFormat> delimited_messages(std::shared_ptr<const DelimitedLayout> layout) {
  return std::make_shared<DelimitedMessages>(std::move(layout));
}

}  // namespace weir::formats
