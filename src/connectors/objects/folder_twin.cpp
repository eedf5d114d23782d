#include "connectors/objects/folder_twin.hpp"

#include <algorithm>
#include <filesystem>

#include "config/expression.hpp"
#include "connectors/objects/watcher.hpp"
#include "connectors/twins/naming.hpp"
#include "connectors/twins/stamped.hpp"
#include "connectors/twins/twin_source.hpp"
#include "record/json_writer.hpp"

namespace weir::connectors {
namespace {

// ".jsonl.gz".
std::string ending_of(std::string_view name) {
  const std::filesystem::path path(name);
  const bool compressed =
      formats::FileFormatOptions().type_of(name).compression != formats::Compression::none;
  return (compressed ? path.stem().extension().string() : "") + path.extension().string();
}

class FolderTwin final : public config::Twin {
 public:
  FolderTwin(TwinFolder twin, const Lane& lane, OpenStore open_store)
      : twin_(std::move(twin)), lane_(lane), open_store_(std::move(open_store)) {}

  std::string address() const override { return twin_.store + twin_.files(lane_).name(); }
  std::string place() const override { return twin_.store + twin_.place; }

  Result<bool> exists(const std::stop_token& cancel) override {
    std::error_code ignored;
    if (twin_.store.empty()) return std::filesystem::exists(twin_.place, ignored);
    return !WEIR_TRY(all_under(twin_.place, cancel)).empty();
  }

  Status create(const std::stop_token& cancel) override {
    constexpr std::string_view note = "weir keeps test data here. Its sources skip this folder.\n";
    const auto store = WEIR_TRY(open_store_());
    const auto output = WEIR_TRY(store->create(marker(), Publishing::at_end, cancel));
    WEIR_TRY(output->write({&note, 1}));
    return output->publish();
  }

  Result<std::string> creation_command(const std::stop_token& /*cancel*/) override {
    const std::string file = shell_word(twin_.store + marker());
    if (!twin_.store.empty()) return fmt::format("echo | aws s3 cp - {}", file);
    return fmt::format("mkdir -p {} && touch {}", shell_word(twin_.place), file);
  }

  Result<Purged> purge(bool own, const std::stop_token& cancel) override {
    const auto store = WEIR_TRY(open_store_());
    const std::string folder = twin_.folder(lane_);
    const std::vector<Object> files = WEIR_TRY(all_under(folder, cancel));
    WEIR_TRY(store->remove_folder(folder, cancel));
    if (own) {
      const std::vector<Object> rest = WEIR_TRY(all_under(twin_.place, cancel));
      if (std::ranges::all_of(rest, [&](const Object& object) { return object.name == marker(); }))
        WEIR_TRY(store->remove_folder(twin_.place, cancel));
    }
    return Purged{files.size()};
  }

 private:
  std::string marker() const { return twin_.place + std::string(twin_marker); }

  Result<std::vector<Object>> all_under(const std::string& folder, const std::stop_token& cancel) const {
    return WEIR_TRY(open_store_())->list(folder, [](std::string_view) { return true; }, cancel);
  }

  TwinFolder twin_;
  Lane lane_;
  OpenStore open_store_;
};

class StampingEncoder final : public formats::FileEncoder {
 public:
  StampingEncoder(std::unique_ptr<FileEncoder> encoder, formats::Format format, const Lane& lane)
      : encoder_(std::move(encoder)), format_(format), run_(lane.run()) {}

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override {
    const std::span<Row> stamped = batch.arena().copy<Row>(rows);
    for (Row& row : stamped) row.body = stamp(row, batch.arena());
    encoder_->encode(stamped, batch, parcel);
  }

  Result<std::unique_ptr<formats::FileWriter>> begin(formats::ByteSink& out,
                                                     std::unique_ptr<formats::ByteStream> existing) override {
    return encoder_->begin(out, std::move(existing));
  }

 private:
  Value stamp(const Row& row, Arena& arena) const {
    if (format_ == formats::Format::text) {
      Buffer line;
      write_raw(row.body, line, config::fresh_scratch());
      return wrapped_in_stamps(Value::string_or_bytes(arena.copy(line.view())), *row.envelope, run_, arena);
    }
    if (format_ <= formats::Format::json && !row.body.is(Kind::object))
      return wrapped_in_stamps(row.body, *row.envelope, run_, arena);
    return with_stamps(row, run_, stamp_members, arena);
  }

  std::unique_ptr<FileEncoder> encoder_;
  formats::Format format_;
  std::string run_;
};

}  // namespace

std::optional<TwinFolder> TwinFolder::of(std::string store, std::string_view name, std::string named) {
  const bool is_folder = name.empty() || name.ends_with('/');
  TwinFolder twin{std::move(store), std::move(named), is_folder ? "" : ending_of(name)};
  if (twin.place.empty()) {
    if (name.empty() || name == "/") return std::nullopt;
    name.remove_suffix(is_folder ? 1 : twin.ending.size());
    twin.place = fmt::format("{}{}", name, twin_suffix);
  }
  if (!twin.place.ends_with('/')) twin.place += '/';
  return twin;
}

std::unique_ptr<config::Twin> folder_twin(TwinFolder folder, const Lane& lane, OpenStore open_store) {
  return std::make_unique<FolderTwin>(std::move(folder), lane, std::move(open_store));
}

formats::FileFormatOptions twin_format(const formats::FileFormatOptions& format) {
  return format.with_text_fields(stamp_members);
}

std::unique_ptr<formats::FileEncoder> stamping_encoder(std::unique_ptr<formats::FileEncoder> encoder,
                                                       formats::Format format, const Lane& lane) {
  return std::make_unique<StampingEncoder>(std::move(encoder), format, lane);
}

std::unique_ptr<Source> watch_twin(std::shared_ptr<ObjectStore> store, const TwinFolder& twin,
                                   const formats::FileFormatOptions& format, Duration poll_every,
                                   const Context& context) {
  // A local file is read at the second look that finds it.
  context.metrics.gauge(twin_resolution_metric)
      .set(to_milliseconds(poll_every) * (store->is_remote() ? 1 : 2));
  return lifting_stamps(watch_objects(std::move(store), twin.files(context.lane), format,
                                      {.enabled = true, .poll_every = poll_every}, context),
                        context.lane);
}

}  // namespace weir::connectors
