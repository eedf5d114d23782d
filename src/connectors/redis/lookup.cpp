#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/redis/reader_spec.hpp"
#include "formats/message_batch.hpp"
#include "record/json_reader.hpp"
#include "record/keep.hpp"

namespace weir::connectors {
namespace {

struct RedisLookupSpec final : RedisReaderSpec<RedisLookupSpec, config::LookupSpec> {
  Result<std::unique_ptr<Lookup>> open(const Context& context) const override;
  Result<std::unique_ptr<Lookup>> open_twin(const Context& context) const override;
};

class RedisLookup final : public Lookup {
 public:
  RedisLookup(const RedisLookupSpec& spec, const Lane& lane)
      : spec_(spec), prefix_(redis_prefix(lane)), client_(spec.server.address()) {}

  Status fetch(std::span<const std::string_view> keys, std::span<Result<Value>> answers, Arena& arena,
               const std::stop_token& cancel) override {
    Arena scratch;
    if (!prefix_.empty()) {
      const std::span<std::string_view> twin_keys = scratch.copy<std::string_view>(keys);
      for (std::string_view& key : twin_keys) key = scratch.copy(prefix_ + std::string(key));
      keys = twin_keys;
    }
    formats::MessageBatch values(spec_.format);
    const Origin origin{.name = spec_.url.shown, .position_name = "key"};
    const auto take = [&](size_t index, Result<std::string_view> value) {
      if (!value) return static_cast<void>(answers[index] = Failure(std::move(value).error()));
      values.add(prefix_.empty() ? *value : read_twin_value(*value, scratch).body.raw(), &origin,
                 static_cast<int64_t>(index));
    };
    if (Status status = read_redis_values(client_, keys, take, cancel); !status)
      return within(spec_.url.shown, std::move(status).error());

    Batch batch = values.finish();
    if (spec_.format->content_type() == "application/json") {
      // Parsed where it stays, a value keeps its text, and so is written out again by copying.
      JsonReader reader = JsonReader::of_copy(batch.input().view(), arena);
      formats::decode_rows(batch, [&](std::string_view bytes) {
        return reader.read(reader.text().substr(bytes.data() - batch.input().data(), bytes.size()));
      });
    } else {
      spec_.format->decode(batch);
      for (Row& row : batch.rows) row.body = make_constant(row.body, arena);
    }
    for (const Row& row : batch.rows) answers[row.record->position] = row.body;
    for (const Refusal& refusal : batch.refusals)
      answers[refusal.row.record->position] =
          bad_record("{}; for plain text give format: raw", refusal.reason);
    return {};
  }

 private:
  const RedisLookupSpec& spec_;
  const std::string prefix_;
  redis::Client client_;
};

Result<std::unique_ptr<Lookup>> RedisLookupSpec::open(const Context& /*context*/) const {
  return std::make_unique<RedisLookup>(*this, Lane::production());
}

Result<std::unique_ptr<Lookup>> RedisLookupSpec::open_twin(const Context& context) const {
  if (twin == nullptr) return nullptr;
  return std::make_unique<RedisLookup>(*twin, context.lane);
}

const bool registered = config::Registry<config::LookupSpec>::add<RedisLookupSpec>(
    redis_schemes, "Gives a key's value in Redis or Valkey, or a hash as an object of strings.");

}  // namespace
}  // namespace weir::connectors
