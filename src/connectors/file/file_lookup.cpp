#include <mutex>
#include <unordered_map>

#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/file/local_store.hpp"
#include "connectors/file/local_twin.hpp"
#include "connectors/objects/object_reader.hpp"
#include "connectors/objects/object_source.hpp"
#include "connectors/twins/naming.hpp"
#include "record/keep.hpp"

namespace weir::connectors {
namespace {

struct Index {
  Arena arena;
  std::unordered_map<std::string_view, Value> rows;
};

class FileLookup final : public Lookup {
 public:
  using Load = std::function<Status(Index&)>;

  explicit FileLookup(const Index& index) : index_(index) {}
  /// With an index of its own, read at the first use. A twin is filled only after its lane has opened.
  explicit FileLookup(Load load) : load_(std::move(load)), index_(own_) {}

  Status fetch(std::span<const std::string_view> keys, std::span<Result<Value>> answers, Arena& arena,
               const std::stop_token& /*cancel*/) override {
    if (load_) WEIR_TRY(std::exchange(load_, nullptr)(own_));
    for (size_t i = 0; i < keys.size(); ++i) {
      if (const auto found = index_.rows.find(keys[i]); found != index_.rows.end())
        answers[i] = &index_ == &own_ ? make_constant(found->second, arena) : found->second;
    }
    return {};
  }

 private:
  Load load_;
  Index own_;
  const Index& index_;
};

class FileLookupSpec final : public config::LookupSpec {
 public:
  FileLookupSpec() { batch_size = 10'000; }

  void declare(config::Options& options) override {
    options.add("index", key_, "Gives each row's key: `.id`. Of rows with one key, the last counts.")
        .required();
    format_.declare_reading(options);
    declare_twin(options, *this);
  }

  Status prepare() override {
    twin_ = WEIR_TRY(local_input_twin(*this));
    return format_.check(url.node);
  }

  Result<std::unique_ptr<Lookup>> open(const Context& /*context*/) const override {
    std::call_once(once_, [this] {
      loaded_ = find_some(local_selection(url), *local_store(format_), {}).and_then([&](const auto& files) {
        return load(files, format_, index_);
      });
    });
    WEIR_TRY(loaded_);
    return std::make_unique<FileLookup>(index_);
  }

  // It has no `twins`: there is nothing to create, since a missing folder is an empty one.
  Result<std::unique_ptr<Lookup>> open_twin(const Context& context) const override {
    if (!twin_) return nullptr;
    return std::make_unique<FileLookup>([this, files = twin_->files(context.lane)](Index& index) -> Status {
      return load(WEIR_TRY(files.find(*local_store(format_), {})), twin_format(format_), index);
    });
  }

 private:
  Status load(std::span<const Object> files, const formats::FileFormatOptions& format, Index& index) const {
    const std::shared_ptr<ObjectStore> store = local_store(format);
    for (const Object& object : files) {
      Status added;
      WEIR_TRY(read_object(WEIR_TRY(store->open(object, {}, {})), store->shown(object.name), format,
                           [&](Batch batch, uint64_t) { return (added = add(batch, index)).has_value(); }));
      WEIR_TRY(added);
    }
    return {};
  }

  // A row that is left out would turn into misses that nobody can explain, so one bad row fails the file.
  Status add(Batch& batch, Index& index) const {
    batch.decode(batch);
    if (!batch.refusals.empty())
      return config_error("{}: {}", describe(*batch.refusals[0].row.record), batch.refusals[0].reason);
    for (const Row& row : batch.rows) {
      const auto key = key_.text(row, config::fresh_scratch());
      if (!key || !*key)
        return config_error("{}: index: {}", describe(*row.record),
                            key ? "it gives no key" : key.error().message);
      index.rows[index.arena.copy(**key)] = make_constant(row.body, index.arena);
    }
    return {};
  }

  config::Expression key_;
  formats::FileFormatOptions format_;
  std::optional<TwinFolder> twin_;
  mutable std::once_flag once_;
  mutable Status loaded_;
  mutable Index index_;
};

const bool registered = config::Registry<config::LookupSpec>::add<FileLookupSpec>(
    {"file"}, "Looks rows up in files of any format, which are read into memory once, at the start.");

}  // namespace
}  // namespace weir::connectors
