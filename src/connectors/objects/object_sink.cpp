#include "connectors/objects/object_sink.hpp"

#include <algorithm>
#include <deque>
#include <ranges>
#include <unordered_map>

#include "base/text.hpp"
#include "connectors/objects/object_set.hpp"
#include "connectors/twins/naming.hpp"

namespace weir::connectors {
namespace {

// Why `path` cannot be put after a folder's name, or nothing if it can.
std::optional<std::string_view> path_problem(std::string_view path) {
  constexpr size_t longest_path = 900;  // a key in S3 has 1,024 bytes
  constexpr size_t longest_part = 255;
  if (path.size() > longest_path) return "is too long";
  if (printable(path) != path || !is_utf8(path)) return "holds a control character";
  if (path.ends_with('/')) path.remove_suffix(1);
  if (path.empty()) return "is empty";
  for (const std::string_view part : split(path, '/')) {
    if (part.empty()) return "starts with a slash or has an empty part";
    if (part.starts_with('.')) return "has a part that starts with a dot";
    if (part.size() > longest_part) return "has a part that is too long";
  }
  return std::nullopt;
}

class ObjectSink final : public Sink {
 public:
  ObjectSink(std::unique_ptr<formats::FileEncoder> encoder, const config::Expression& path, size_t most_rows,
             ObjectSet::Settings settings)
      : encoder_(std::move(encoder)),
        path_(path),
        most_rows_(most_rows),
        objects_(std::move(settings), *encoder_, cancel_) {}

  /// Opens the one file, so that a path that cannot be written fails before any record moves.
  Status open_only_object() { return objects_.open(""); }

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override {
    if (!path_ && rows.size() <= most_rows_) {
      encoder_->encode(rows, batch, parcel);
      return;
    }
    const auto parts = std::make_shared<std::deque<Parcel>>();
    const auto add = [&](std::string_view path, std::span<const Row> group) {
      for (const auto some : std::views::chunk(group, static_cast<ptrdiff_t>(most_rows_))) {
        Parcel& part = parts->emplace_back();
        encoder_->encode(some, batch, part);
        parcel.attachment_bytes += part.bytes.capacity() + part.attachment_bytes;
        for (Message& message : part.messages) {
          message.target = path;
          parcel.messages.push_back(std::move(message));
        }
      }
    };
    if (path_) {
      for (const auto& [path, group] : group_by_path(rows, batch, parcel.arena)) add(path, group);
    } else {
      add("", rows);
    }
    parcel.attachment = parts;
  }

  Status write(std::span<Message* const> messages, const std::stop_token& cancel) override {
    cancel_ = cancel;
    while (!messages.empty()) {
      size_t count = 1;
      while (count < messages.size() && messages[count]->target == messages[0]->target) ++count;
      WEIR_TRY(objects_.write(messages.first(count)));
      messages = messages.subspan(count);
    }
    return {};
  }

  std::optional<Instant> commit_due() const override { return objects_.commit_due(); }

  Status commit(const std::stop_token& cancel) override {
    cancel_ = cancel;
    return objects_.commit();
  }

 private:
  using Groups = std::unordered_map<std::string_view, std::vector<Row>>;

  Groups group_by_path(std::span<const Row> rows, Batch& batch, Arena& names) const {
    Groups groups;
    for (const Row& row : rows) {
      auto result = path_.text(row, config::fresh_scratch());
      if (!result) {
        batch.refuse(row, "path: " + result.error().message);
        continue;
      }
      const std::string_view path = result->value_or("");
      if (const auto known = groups.find(path); known != groups.end()) {
        known->second.push_back(row);
      } else if (const auto problem = path_problem(path)) {
        batch.refuse(row, fmt::format("the path \"{}\" {}", printable(abbreviate(path, 100)), *problem));
      } else {
        groups[names.copy(path)].push_back(row);
      }
    }
    return groups;
  }

  std::unique_ptr<formats::FileEncoder> encoder_;
  const config::Expression& path_;
  size_t most_rows_;  // in one message, which the runtime cannot split to keep to its limits
  std::stop_token cancel_;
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
  auto encoder =
      WEIR_TRY(format.encoder(type, path_ ? formats::FileShapes::differing : formats::FileShapes::same));
  if (twin != nullptr) encoder = stamping_encoder(std::move(encoder), type.format, context.lane);
  auto sink = std::make_unique<ObjectSink>(
      std::move(encoder), path_, most_rows,
      ObjectSet::Settings{.store = std::move(store),
                          .clock = context.clock,
                          .base = std::move(name),
                          .extension = ending.empty() ? type.extension() : ending,
                          .endless = endless,
                          .appends = appends,
                          .roll_bytes = roll_size_.bytes,
                          .roll_every = roll_every_.value_or(usual_age)});
  if (one_object) WEIR_TRY(sink->open_only_object());
  return sink;
}

}  // namespace weir::connectors
