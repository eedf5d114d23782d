#include "formats/delimited/encoder.hpp"

#include <atomic>

#include "config/expression.hpp"
#include "formats/delimited/header.hpp"
#include "formats/delimited/row_text.hpp"
#include "formats/delimited/splitter.hpp"
#include "formats/text_encoder.hpp"

// Only a file's writer decides its columns. Once it has told the workers, they encode the batches that fit;
// the other batches come to it row by row.

namespace weir::formats {
namespace {

using Layout = std::shared_ptr<const DelimitedLayout>;

constexpr size_t most_columns = 16'384;  // as in a spreadsheet

struct Shared {
  DelimitedOptions options;
  Compression compression;
  FileShapes shapes;
  std::atomic<Layout> layout;

  void announce(const Layout& newest) {
    if (shapes == FileShapes::same) layout = newest;
  }
};

class DelimitedWriter final : public FileWriter {
 public:
  DelimitedWriter(Shared& shared, ByteSink& out, Layout layout, bool is_new)
      : shared_(shared), out_(out), layout_(std::move(layout)), started_(!is_new) {}

  Status write(std::span<Message* const> messages) override {
    const bool may_widen = shared_.options.columns.empty() &&
                           (out_.can_start_over() || (!started_ && layout_->columns.size() == 0));
    if (may_widen) widen(messages);
    WEIR_TRY(start());
    Buffer text;
    for (Message* message : messages) {
      if (message->row != nullptr) {
        add_row(*message, text);
        continue;
      }
      WEIR_TRY(write_rows(text));
      note_width(static_cast<const DelimitedLayout*>(message->attachment)->columns.size());
      WEIR_TRY(out_.write({{message->body.value_or("")}}));
    }
    return write_rows(text);
  }

  Status finish() override {
    WEIR_TRY(start());
    if (narrowest_ < layout_->columns.size()) return rewrite();
    if (wrote_ || (started_ && !out_.can_start_over())) return {};
    Buffer nothing;
    compress(shared_.compression, nothing);
    return out_.write({{nothing.view()}});
  }

 private:
  void widen(std::span<Message* const> messages) {
    std::shared_ptr<DelimitedLayout> wider;
    for (const Message* message : messages) {
      if (message->row == nullptr || !message->row->body.is(Kind::object)) continue;
      const std::span<const Member> members = message->row->body.members(config::fresh_scratch());
      if (members.size() > most_columns) continue;
      size_t expected = 0;
      for (const Member& member : members) {
        const ColumnNames& columns = layout_->columns;
        if (columns.find(member.name(), expected++) != ColumnNames::missing || columns.size() >= most_columns)
          continue;
        if (wider == nullptr) layout_ = wider = std::make_shared<DelimitedLayout>(*layout_);
        wider->columns.add(member.name());
      }
    }
    if (wider != nullptr) shared_.announce(layout_);
  }

  Status start() {
    if (started_ || layout_->columns.size() == 0) return {};
    started_ = true;
    if (!shared_.options.header) return {};
    Buffer text;
    write_delimited_header(*layout_, text);
    text.push_back('\n');
    note_width(layout_->columns.size());
    return write_rows(text);
  }

  void add_row(Message& message, Buffer& text) {
    Status status = write_delimited_row(message.row->body, *layout_, text, config::fresh_scratch());
    if (!status) {
      message.refuse(std::move(status.error().message));
      return;
    }
    text.push_back('\n');
    note_width(layout_->columns.size());
  }

  void note_width(size_t columns) {
    narrowest_ = std::min(narrowest_, columns);
    wrote_ = true;
  }

  Status write_rows(Buffer& text) {
    if (text.empty()) return {};
    compress(shared_.compression, text);
    Status status = out_.write({{text.view()}});
    text.clear();
    return status;
  }

  // Columns are only ever added at the right, so earlier rows need nothing but more delimiters.
  Status rewrite() {
    ChunkReader chunks({decompress(shared_.compression, WEIR_TRY(out_.start_over()))});
    started_ = false;
    WEIR_TRY(start());
    bool at_old_header = shared_.options.header;
    RowCutter cutter(layout_->dialect);
    std::vector<uint32_t> bounds;
    Buffer text;
    for (Batch old; WEIR_TRY(chunks.next(old, cutter, ChunkReader::LineEnds::counted)); old = Batch()) {
      if (old.decode) return fatal("a row is too long to add columns to; list every field in `columns`");
      for (Splitter splitter(old.input().view(), layout_->dialect); !splitter.done(); bounds.clear()) {
        const Splitter::Line line = splitter.next(bounds);
        if (std::exchange(at_old_header, false)) continue;
        text.append(line.bytes);
        for (size_t i = line.cells; i < layout_->columns.size(); ++i)
          text.push_back(layout_->dialect.delimiter);
        text.push_back('\n');
      }
      WEIR_TRY(write_rows(text));
    }
    return {};
  }

  Shared& shared_;
  ByteSink& out_;
  Layout layout_;
  bool started_;
  bool wrote_ = false;
  size_t narrowest_ = SIZE_MAX;
};

class DelimitedEncoder final : public FileEncoder {
 public:
  DelimitedEncoder(DelimitedOptions options, Compression compression, FileShapes shapes)
      : shared_{std::move(options), compression, shapes} {
    const auto layout = std::make_shared<DelimitedLayout>(shared_.options.dialect);
    for (const std::string& name : shared_.options.columns) layout->columns.add_distinct(name);
    shared_.layout = layout;
  }

  void encode(std::span<const Row> rows, Batch& /*batch*/, Parcel& parcel) const override {
    const Layout layout = shared_.layout;
    if (shared_.shapes == FileShapes::same && encode_all(rows, *layout, parcel.bytes)) {
      seal(parcel, rows.size(), shared_.compression);
      parcel.attachment = layout;
      for (Message& message : parcel.messages) message.attachment = layout.get();
      return;
    }
    parcel.bytes = Buffer();
    for (const Row& row : parcel.arena.copy(rows)) parcel.messages.push_back({.row = &row});
  }

  Result<std::unique_ptr<FileWriter>> begin(ByteSink& out, std::unique_ptr<ByteStream> existing) override {
    Layout found;
    if (existing != nullptr && shared_.options.header) {
      ChunkReader chunks({decompress(shared_.compression, std::move(existing))});
      found = WEIR_TRY(read_header(chunks, {shared_.options.dialect, shared_.options.delimiter_is_given}));
    }
    if (found != nullptr) shared_.announce(found);
    return std::make_unique<DelimitedWriter>(shared_, out, found ? found : shared_.layout.load(),
                                             found == nullptr);
  }

 private:
  static bool encode_all(std::span<const Row> rows, const DelimitedLayout& layout, Buffer& out) {
    Arena& scratch = config::fresh_scratch();
    for (const Row& row : rows) {
      if (!write_delimited_row(row.body, layout, out, scratch)) return false;
      out.push_back('\n');
      scratch.reset();
    }
    return true;
  }

  Shared shared_;
};

}  // namespace

std::unique_ptr<FileEncoder> delimited_encoder(DelimitedOptions options, Compression compression,
                                               FileShapes shapes) {
  return std::make_unique<DelimitedEncoder>(std::move(options), compression, shapes);
}

}  // namespace weir::formats
