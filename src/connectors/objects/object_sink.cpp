#include "connectors/objects/object_sink.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "config/node_value.hpp"
#include "connectors/objects/landing_sink.hpp"
#include "connectors/objects/object_set.hpp"
#include "connectors/objects/path_encoder.hpp"
#include "connectors/objects/verdict_encoder.hpp"
#include "connectors/twins/naming.hpp"
#include "record/error_log.hpp"
#include "record/json_writer.hpp"

namespace weir::connectors {
namespace {

std::stop_token cancelled_already() {
  std::stop_source source;
  source.request_stop();
  return source.get_token();
}

class ObjectSink final : public Sink {
 public:
  ObjectSink(std::unique_ptr<formats::FileEncoder> encoder, const config::Expression& path, size_t most_rows,
             ObjectSet::Settings settings)
      : encoder_(std::move(encoder)),
        by_path_(*encoder_, path, most_rows),
        objects_(std::move(settings), *encoder_, cancel_) {}

  /// Opens the one file, so that a path that cannot be written fails before any record moves.
  Status open_only_object() { return objects_.open(""); }

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override {
    by_path_.encode(rows, batch, parcel);
  }

  Status write(std::span<Message* const> messages, const std::stop_token& cancel) override {
    cancel_ = cancel;
    return for_each_target(messages, [this](auto some) { return objects_.write(some); });
  }

  std::optional<Instant> commit_due() const override { return objects_.commit_due(); }

  Status commit(const std::stop_token& cancel) override {
    cancel_ = cancel;
    return objects_.commit();
  }

 private:
  std::unique_ptr<formats::FileEncoder> encoder_;
  PathEncoder by_path_;
  std::stop_token cancel_ = cancelled_already();  // until the first write, nothing could end a wait
  ObjectSet objects_;
};

}  // namespace

void ObjectSinkSpec::declare(config::Options& options) {
  format_.declare_writing(options);
  options.add("path", path_,
              "Gives each record's file under the folder: `\"\\(.type).jsonl\"`. A result that ends with a "
              "slash is a folder of rolled files. A record whose path would leave the folder is refused.");
  options.add("roll_size", roll_size_, "In a folder, a new file is started once one has this size.");
  options.add("roll_every", roll_every_,
              "In a folder, an endless run starts a new file this often. The default is 1h for a file that "
              "is appended to, and 10s for Parquet and S3, where records wait for it to be acknowledged.");
  declare_twin(options, *this);
}

void ObjectSinkSpec::written_as(const config::Node& options) {
  config::Node rest = options;
  for (const char* about_the_place :
       {"name", "twin", "endpoint", "region", "access_key_id", "secret_access_key", "session_token", "role",
        "external_id", "ca_file", "timeout"}) {
    rest = rest.without(about_the_place);
  }
  Arena arena;
  encoding_options_ = to_json(config::to_value(rest, arena));
}

Status ObjectSinkSpec::prepare() {
  if (limits.in_flight > 1) return url.node.error("files are written in order, so in_flight must be 1");
  return format_.check(url.node);
}

Result<std::unique_ptr<Sink>> ObjectSinkSpec::open_at(std::shared_ptr<ObjectStore> store, std::string name,
                                                      const Context& context, const TwinFolder* twin) const {
  if (path_ && !name.empty() && !name.ends_with('/')) name += '/';
  const bool one_object = !name.empty() && !name.ends_with('/');

  // The extension that a path expression ends with says the format, as a file's does.
  const std::string_view expression = trim(path_.source());
  const formats::FileFormatOptions format = twin == nullptr ? format_ : twin_format(format_);
  const std::string ending = twin == nullptr ? "" : twin->ending;
  const std::string typed_name = name + ending;
  formats::FileType type = format.type_of(path_ ? expression.substr(0, expression.rfind('"')) : typed_name);
  const bool endless = context.publishing == Publishing::as_it_goes;
  const bool appends = endless && type.can_append() && !store->is_remote();
  if (appends && type.format == formats::Format::json) type.format = formats::Format::json_lines;
  if (endless && !appends && one_object) {
    return url.node.error("{} cannot be added to, as an endless run or a replay must; name a folder: out/",
                          url.shown);
  }

  const size_t most_rows =
      limits.rate ? std::clamp(static_cast<size_t>(*limits.rate / 10), size_t{1}, limits.batch_size)
                  : std::min<size_t>(limits.batch_size, UINT32_MAX);
  const Duration usual_age = appends ? Duration(std::chrono::hours(1)) : std::chrono::seconds(10);
  const auto encoder = [&](formats::FileShapes shapes, formats::Provenance provenance) {
    return format.encoder(type, shapes, provenance).transform([&](auto plain) {
      return twin == nullptr ? std::move(plain)
                             : stamping_encoder(std::move(plain), type.format, context.lane);
    });
  };
  const std::string extension = ending.empty() ? type.extension() : ending;
  auto sink = std::make_unique<ObjectSink>(
      WEIR_TRY(encoder(path_ ? formats::FileShapes::differing : formats::FileShapes::same,
                       formats::Provenance::omit)),
      path_, most_rows,
      ObjectSet::Settings{.store = store,
                          .clock = context.clock,
                          .base = name,
                          .extension = extension,
                          .endless = endless,
                          .appends = appends,
                          .roll_bytes = roll_size_.bytes,
                          .roll_every = roll_every_.value_or(usual_age)});
  if (endless) store->wait_for_room(std::bind_front(&ErrorLog::report, std::make_shared<ErrorLog>(context)));
  if (one_object) WEIR_TRY(sink->open_only_object());

  std::shared_ptr<Landings> landings = one_object ? nullptr : Landings::find(context);
  if (landings == nullptr) return sink;
  const bool takes_letters = context.component == "dead_letters";
  auto landing_encoder = WEIR_TRY(encoder(formats::FileShapes::differing, formats::Provenance::add));
  if (takes_letters && type.format == formats::Format::parquet)
    landing_encoder = verdict_encoder(std::move(landing_encoder));
  return landing_sink(std::move(landings),
                      {.signature = takes_letters ? "" : extension + encoding_options_,
                       .encoder = std::move(landing_encoder),
                       .extension = extension,
                       .folders = {{std::move(store), std::move(name)}}},
                      path_, std::move(sink));
}

}  // namespace weir::connectors
