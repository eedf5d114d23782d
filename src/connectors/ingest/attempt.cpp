#include "connectors/ingest/attempt.hpp"

#include <algorithm>

#include "base/backoff.hpp"
#include "connectors/objects/object_reader.hpp"
#include "connectors/stores/room.hpp"
#include "formats/column_type.hpp"
#include "formats/descriptor_stream.hpp"
#include "record/codes.hpp"
#include "record/edit.hpp"
#include "record/pass_on.hpp"

namespace weir::connectors {
namespace {

// For a customer's bucket, and for the ranges of one download.
constexpr size_t most_tries = 3;
constexpr size_t most_failed_downloads = 12;

std::string position_key(const std::string& origin) { return "file:" + origin; }

// `$meta.file`, beside what the reader has noted.
void name_the_file(const Origin& origin, Arena& arena) {
  formats::TypeNotes notes = formats::TypeNotes::of(origin);
  notes.details =
      with_member(notes.details.present() ? notes.details : Value::object({}), Value::string("file").stable(),
                  Value::string_or_bytes(origin.name).stable(), arena);
  const_cast<Origin&>(origin).details = notes.store(arena);
}

void count_rows(Batch& batch, FileReport::Rows& rows) {
  rows.count = batch.rows.size() + batch.refusals.size();
  if (rows.count == 0) return;
  const auto include = [&](const Row& row) {
    rows.first = std::min(rows.first, row.record->position);
    rows.last = std::max(rows.last, row.record->position);
  };
  for (Refusal& refusal : batch.refusals) {
    refusal.code = codes::unreadable_file;
    include(refusal.row);
  }
  if (!batch.rows.empty()) {
    include(batch.rows.front());
    include(batch.rows.back());
  }
  const Origin& origin =
      *(batch.rows.empty() ? batch.refusals.front().row : batch.rows.front()).record->origin;
  rows.position_name = origin.position_name;
  name_the_file(origin, batch.arena());
}

}  // namespace

Status Attempt::read(Inlet& inlet, const Ack& ack, const std::stop_token& stop) {
  const int64_t started_ms = setting_.context.clock.epoch_ms();
  const std::stop_callback on_stop(stop, [this] { download_.request_stop(); });
  if (!WEIR_TRY(is_new(stop))) return {};
  // As in a bucket, a version is its content: copying the same file in again makes no new one.
  version_ = file.bucket.empty() ? WEIR_TRY(digest(*WEIR_TRY(open(stop)))) : file.object.version;
  std::erase(version_, '"');
  id_ = digest(origin + '\n' + version_);
  auto bytes = WEIR_TRY(fetch(stop));

  report_ =
      std::make_shared<FileReport>(FileReport::Heading{origin, version_, id_, file.object.size, started_ms});
  landing_ = std::make_shared<Landing>(id_, writing_);
  landings_->begin(origin, landing_);
  WEIR_TRY(push_rows(std::move(bytes), inlet, ack, stop));
  if (!file.bucket.empty()) return {};
  const std::optional<Object> now = WEIR_TRY(file.store->find(file.object.name, stop));
  return now && now->version != file.object.version ? unavailable("it changed while it was being read")
                                                    : Status();
}

// Notifications repeat and come late, so the object is taken as it is now.
Result<bool> Attempt::is_new(const std::stop_token& stop) {
  if (file.notified) {
    std::optional<Object> now;
    const auto look = [&] {
      return file.store->find(file.object.name, stop).transform([&](const auto& found) { now = found; });
    };
    WEIR_TRY(persist(look, false, stop));
    if (!now) {
      log::warning("{}: {} was removed before it could be read", setting_.context.pipeline, origin);
      return false;
    }
    file.object = *now;
  }
  if (!remembers()) return true;
  const std::string saved = WEIR_TRY(setting_.context.positions.load(position_key(origin))).value_or("");
  if (!saved.starts_with(file.object.version + '\n')) return true;
  report_text_ = saved.substr(file.object.version.size() + 1);
  return false;
}

Result<std::unique_ptr<formats::ByteStream>> Attempt::open(const std::stop_token& stop) {
  const auto on_failure = [this](const Error& error) {
    setting_.errors.report(error);
    if (file.notified && ++failed_downloads_ >= most_failed_downloads) download_.request_stop();
  };
  auto bytes =
      WEIR_TRY(file.store->open(file.object, file.bucket.empty() ? stop : download_.get_token(), on_failure));
  if (bytes == nullptr) return fatal("it was removed before it could be read");
  return bytes;
}

// A remote file is read from a copy, so that it is downloaded once, and a failure to download it is never
// taken for a fault in it.
Result<std::unique_ptr<formats::ByteStream>> Attempt::fetch(const std::stop_token& stop) {
  std::string name = file.safe_name();
  name.insert(name.rfind('/') + 1, id_ + '/');
  const std::unique_ptr<ObjectOutput> archived = WEIR_TRY(create(setting_.options.archive, name));
  Descriptor copy = file.bucket.empty() ? Descriptor() : WEIR_TRY(formats::scratch_file());
  if (archived != nullptr || copy) {
    WEIR_TRY(copy_stream(*WEIR_TRY(open(stop)), [&](std::string_view piece) -> Status {
      if (copy && !formats::write_all(copy.get(), {&piece, 1}))
        return fatal("cannot copy it to a temporary file: {}; set TMPDIR", errno_text());
      return archived == nullptr ? Status() : archived->write({&piece, 1});
    }));
  }
  if (archived != nullptr)
    WEIR_TRY(persist([&] { return archived->publish(); }, !setting_.options.archive->varies(), stop));
  if (!copy) return open(stop);
  ::lseek(copy.get(), 0, SEEK_SET);
  return std::make_unique<formats::DescriptorStream>(std::move(copy), stop);
}

Status Attempt::push_rows(std::unique_ptr<formats::ByteStream> bytes, Inlet& inlet, const Ack& ack,
                          const std::stop_token& stop) {
  Status status;
  try {
    status = read_object(std::move(bytes), origin, setting_.format, [&](Batch batch, uint64_t) {
      inlet.push(counted(std::move(batch), ack));
      return await_room(inlet, stop);
    });
  } catch (const std::exception& error) {
    status = fatal("{}: {}", origin, error.what());
  }
  if (stop.stop_requested()) return unavailable("the pipeline was stopped");
  if (status) return {};
  report_->add_unreadable(status.error().message);
  Batch letter = unreadable_object(origin, status.error().message);
  letter.ack = ack.share();
  inlet.push(std::move(letter));
  return {};
}

Batch Attempt::counted(Batch batch, const Ack& ack) {
  const auto rows = std::make_shared<FileReport::Rows>();
  batch.decode = [rows, decode = std::move(batch.decode)](Batch& own) {
    if (decode) decode(own);
    count_rows(own, *rows);
  };
  batch.ack = Ack([rows, report = report_, landing = landing_, settled = settled_, own = settled_.track(rows),
                   whole = ack.share()](const Outcome& outcome) mutable {
    report->add(*rows, outcome.rejections);
    pass_on({.settled = outcome.settled}, own);
    if (const auto prefix = settled.position()) landing->settled_before((*prefix)->last);
    pass_on({.settled = outcome.settled}, whole);
  });
  return batch;
}

Status Attempt::finish() {
  if (landing_ != nullptr) {
    WEIR_TRY(landing_->publish([&](FunctionRef<Status()> call) { return persist(call, true, writing_); }));
    report_text_ = report_->json(setting_.context.clock.epoch_ms());
    setting_.index.add(file, report_text_);
  }
  if (report_text_.empty()) return {};
  const Status sent = write_report();
  // The next attempt then has only the report to write.
  WEIR_TRY(remember(sent ? "" : report_text_));
  return sent ? sent : within("its rows have landed, but not its report", sent.error());
}

Status Attempt::write_report() {
  const auto output = WEIR_TRY(create(setting_.options.reports, file.safe_name().append(report_ending)));
  if (output == nullptr) return {};
  WEIR_TRY(output->write({{std::string_view(report_text_)}}));
  return persist([&] { return output->publish(); }, !setting_.options.reports->varies(), writing_);
}

Status Attempt::remember(std::string_view unsent_report) {
  if (!remembers()) return {};
  const std::string saved = fmt::format("{}\n{}", file.object.version, unsent_report);
  return persist([&] { return setting_.context.positions.save(position_key(origin), saved); }, false,
                 writing_);
}

Result<std::unique_ptr<ObjectOutput>> Attempt::create(const std::optional<Place>& place,
                                                      const std::string& name) {
  if (!place) return nullptr;
  const std::optional<Place::Folder> folder = WEIR_TRY(place->folder_for(file, setting_.context.lane));
  if (!folder) return nullptr;
  return folder->store->create(folder->name + name, Publishing::at_end, writing_);
}

Status Attempt::persist(FunctionRef<Status()> call, bool patient, const std::stop_token& stop) {
  Backoff backoff;
  for (size_t tries = 1;; ++tries) {
    Status status = call();
    if (status || status.error().kind != ErrorKind::unavailable || (!patient && tries == most_tries))
      return status;
    if (patient) setting_.errors.report(status.error());
    if (!sleep_for(backoff.next(), stop)) return status;
  }
}

}  // namespace weir::connectors
