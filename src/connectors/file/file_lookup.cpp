#include <mutex>
#include <unordered_map>

#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/file/local_store.hpp"
#include "connectors/objects/object_reader.hpp"
#include "connectors/objects/object_source.hpp"
#include "record/keep.hpp"

namespace weir::connectors {
namespace {

struct Index {
  Arena arena;
  std::unordered_map<std::string_view, Value> rows;
};

class FileLookup final : public Lookup {
 public:
  explicit FileLookup(const Index& index) : index_(index) {}

  Status fetch(std::span<const std::string_view> keys, std::span<Result<Value>> answers, Arena& /*arena*/,
               const std::stop_token& /*cancel*/) override {
    for (size_t i = 0; i < keys.size(); ++i) {
      if (const auto found = index_.rows.find(keys[i]); found != index_.rows.end())
        answers[i] = found->second;
    }
    return {};
  }

 private:
  const Index& index_;
};

class FileLookupSpec final : public config::LookupSpec {
 public:
  FileLookupSpec() { batch_size = 10'000; }

  void declare(config::Options& options) override {
    options.add("index", key_, "Gives each row's key: `.id`. Of rows with one key, the last counts.")
        .required();
    format_.declare_reading(options);
  }

  Status prepare() override { return format_.check(url.node); }

  Result<std::unique_ptr<Lookup>> open(const Context& /*context*/) const override {
    std::call_once(once_, [this] { loaded_ = load(); });
    WEIR_TRY(loaded_);
    return std::make_unique<FileLookup>(index_);
  }

 private:
  Status load() const {
    const std::shared_ptr<ObjectStore> store = local_store(format_);
    for (const Object& object : WEIR_TRY(find_some(local_selection(url), *store, {}))) {
      Status added;
      WEIR_TRY(read_object(WEIR_TRY(store->open(object, {}, {})), store->shown(object.name), format_,
                           [&](Batch batch, uint64_t) { return (added = add(batch)).has_value(); }));
      WEIR_TRY(added);
    }
    return {};
  }

  // A row that is left out would turn into misses that nobody can explain, so one bad row fails the file.
  Status add(Batch& batch) const {
    batch.decode(batch);
    if (!batch.refusals.empty())
      return config_error("{}: {}", describe(*batch.refusals[0].row.record), batch.refusals[0].reason);
    for (const Row& row : batch.rows) {
      const auto key = key_.text(row, config::fresh_scratch());
      if (!key || !*key)
        return config_error("{}: index: {}", describe(*row.record),
                            key ? "it gives no key" : key.error().message);
      index_.rows[index_.arena.copy(**key)] = make_constant(row.body, index_.arena);
    }
    return {};
  }

  config::Expression key_;
  formats::FileFormatOptions format_;
  mutable std::once_flag once_;
  mutable Status loaded_;
  mutable Index index_;
};

const bool registered = config::Registry<config::LookupSpec>::add<FileLookupSpec>(
    {"file"}, "Looks rows up in files of any format, which are read into memory once, at the start.");

}  // namespace
}  // namespace weir::connectors
