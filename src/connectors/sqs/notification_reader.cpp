#include <algorithm>

#include "base/backoff.hpp"
#include "base/text.hpp"
#include "connectors/ingest/ingester.hpp"
#include "connectors/sqs/held_messages.hpp"
#include "connectors/sqs/notification.hpp"
#include "connectors/sqs/readers.hpp"

namespace weir::connectors {
namespace {

class NotificationReader final : public Source {
 public:
  NotificationReader(QueueReading reading, NotifiedFiles files, const Context& context)
      : reading_(std::move(reading)),
        role_(files.role),
        files_at_once_(files.ingest.files_at_once),
        lane_(context.lane),
        buckets_(std::move(files.access)),
        held_(*reading_.queue, reading_.hidden_for, context),
        ingester_(files.ingest, files.format, context) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    WEIR_TRY(reading_.reach(stop));
    inlet.ready();
    const std::stop_callback on_stop(stop, [&] { held_.start_giving_back(); });
    ingester_.start(inlet, stop);
    const Status status = receive(inlet, stop);
    ingester_.stop_reading();
    return stop.stop_requested() ? Status() : status;
  }

  Status close(const std::stop_token& deadline) override {
    ingester_.close(deadline);
    held_.close(deadline);
    return {};
  }

 private:
  // It takes little more than it can start on, and leaves the rest to other instances.
  Status receive(Inlet& inlet, const std::stop_token& stop) {
    for (Backoff backoff; ingester_.wait_for_demand() && held_.await_upkeep(stop);) {
      const auto messages =
          reading_.queue->receive(std::min(files_at_once_, Queue::most_in_a_call), reading_.hidden_for, stop);
      if (messages) {
        backoff.reset();
        for (const ReceivedMessage& message : *messages) take(message, inlet);
        continue;
      }
      if (messages.error().kind != ErrorKind::unavailable || stop.stop_requested())
        return Failure(messages.error());
      inlet.report(messages.error());
      sleep_for(backoff.next(), stop);
    }
    return {};
  }

  void take(const ReceivedMessage& message, Inlet& inlet) {
    ++received_;
    Ack ack = held_.hold({message.receipt});
    const auto run = std::ranges::find_if(message.attributes, [](const auto& attribute) {
      return equals_ignoring_case(attribute.first, test_run_header);
    });
    if (run != message.attributes.end() && Lane::test(run->second) != lane_) {
      inlet.report(
          bad_record("a notification of the test run \"{}\" is dropped; send those to the queue's twin",
                     abbreviate(run->second, 100))
              .error());
    } else if (auto files = files_of(message); !files) {
      inlet.push(refused(message, std::move(files.error().message), ack));
    } else {
      for (IncomingFile& file : *files) {
        file.done = [share = ack.share()](const Status& status) mutable {
          status ? share.settle() : share.fail();
        };
        ingester_.submit(std::move(file));
      }
    }
    ack.settle();
  }

  Result<std::vector<IncomingFile>> files_of(const ReceivedMessage& message) {
    const auto objects = parse_notification(message.body);
    if (!objects) return within("this is no notification from S3", objects.error());
    std::vector<IncomingFile> files;
    for (const auto& [bucket, key, region, size] : *objects) {
      const std::string address = fmt::format("s3://{}/{}", bucket, key);
      // A folder's marker, a hidden file or Spark's bookkeeping is passed over as in a listing.
      if (key.ends_with('/') || !Selection("", "").overlaps(key) || ingester_.is_output(address)) continue;
      const auto role = role_ ? choose_for_file(role_, bucket, key) : std::nullopt;
      if (!role) return within("customer_role", role.error());
      files.push_back({.store = WEIR_TRY(buckets_.open(bucket, role->value_or(""), region)),
                       .object = {key, size},
                       .bucket = bucket,
                       .name = fmt::format("{}/{}", bucket, key),
                       .role = role->value_or(""),
                       .notified = true});
    }
    return files;
  }

  Batch refused(const ReceivedMessage& message, std::string reason, const Ack& ack) const {
    Batch batch;
    const std::string_view body = batch.arena().copy(message.body);
    batch.refuse(
        batch.make_row(Value::bytes(body), body, batch.add_origin({reading_.shown, "message"}), received_),
        std::move(reason));
    batch.ack = ack.share();
    return batch;
  }

  QueueReading reading_;
  const config::Expression& role_;
  const size_t files_at_once_;
  const Lane lane_;
  int64_t received_ = 0;
  BucketCache buckets_;
  HeldMessages held_;
  Ingester ingester_;
};

}  // namespace

std::unique_ptr<Source> read_notifications(QueueReading reading, NotifiedFiles files,
                                           const Context& context) {
  return std::make_unique<NotificationReader>(std::move(reading), std::move(files), context);
}

}  // namespace weir::connectors
