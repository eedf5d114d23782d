#include "connectors/objects/verdict_encoder.hpp"

#include <array>

#include "record/codes.hpp"

namespace weir::connectors {
namespace {

Value verdict_of(Value letter, Arena& arena) {
  const auto member = [&](std::string_view name, Value otherwise) {
    const Value value = letter.get(name, arena);
    return Member{Value::plain_string(name), value.is(Kind::string) ? value : otherwise};
  };
  const Value empty = Value::plain_string("");
  const std::array members{member("code", Value::plain_string(codes::rejected)), member("reason", empty),
                           member("body", member("body_base64", empty).value)};
  return Value::object(arena.copy<Member>(members));
}

class VerdictEncoder final : public formats::FileEncoder {
 public:
  explicit VerdictEncoder(std::unique_ptr<FileEncoder> encoder) : encoder_(std::move(encoder)) {}

  void encode(std::span<const Row> letters, Batch& batch, Parcel& parcel) const override {
    const std::span<Row> rows = batch.arena().copy<Row>(letters);
    for (Row& row : rows) row.body = verdict_of(row.body, batch.arena());
    encoder_->encode(rows, batch, parcel);
  }

  Result<std::unique_ptr<formats::FileWriter>> begin(formats::ByteSink& out,
                                                     std::unique_ptr<formats::ByteStream> existing) override {
    return encoder_->begin(out, std::move(existing));
  }

 private:
  std::unique_ptr<FileEncoder> encoder_;
};

}  // namespace

std::unique_ptr<formats::FileEncoder> verdict_encoder(std::unique_ptr<formats::FileEncoder> encoder) {
  return std::make_unique<VerdictEncoder>(std::move(encoder));
}

}  // namespace weir::connectors
