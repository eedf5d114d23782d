#include "pipeline/channel.hpp"

#include <condition_variable>
#include <map>
#include <set>

namespace weir::pipeline {
namespace {

using namespace std::chrono_literals;

class Channel {
 public:
  explicit Channel(std::string name) : name_(std::move(name)) {}

  void add_writer(const void* writer) { writers_.insert(writer); }

  void end_writer(const void* writer, bool complete) {
    const std::scoped_lock lock(mutex_);
    if (writers_.erase(writer) > 0 && !complete) complete_ = false;
    changed_.notify_all();
  }

  void end_reader() {
    const std::scoped_lock lock(mutex_);
    inlet_ = nullptr;
    reader_ended_ = true;
    changed_.notify_all();
  }

  // A drain does not end this: the writers are draining too, and what they hold has to get through.
  Status read(Inlet& inlet, bool bounded) {
    std::unique_lock lock(mutex_);
    inlet_ = &inlet;
    changed_.notify_all();
    while (!writers_.empty() && inlet.is_running()) changed_.wait_for(lock, 200ms);
    const bool complete = complete_;
    lock.unlock();
    end_reader();
    return complete || !bounded ? Status() : fatal("a pipeline that writes to {} did not finish", name_);
  }

  Status write(Batch& batch, const std::stop_token& cancel) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, cancel, [&] { return inlet_ != nullptr || reader_ended_; }) &&
           !cancel.stop_requested()) {
      if (reader_ended_) return fatal("the pipeline that reads {} has stopped", name_);
      if (inlet_->has_room_for(batch.lane)) {
        inlet_->push(std::move(batch));
        return {};
      }
      changed_.wait_for(lock, 2ms);
    }
    return unavailable("cancelled");
  }

 private:
  std::string name_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Inlet* inlet_ = nullptr;
  bool reader_ended_ = false;
  std::set<const void*> writers_;
  bool complete_ = true;
};

class ChannelSource final : public Source {
 public:
  ChannelSource(std::shared_ptr<Channel> channel, bool bounded)
      : channel_(std::move(channel)), bounded_(bounded) {}

  Status run(Inlet& inlet, const std::stop_token&) override {
    inlet.ready();
    return channel_->read(inlet, bounded_);
  }

 private:
  std::shared_ptr<Channel> channel_;
  bool bounded_;
};

class ChannelSink final : public Sink {
 public:
  ChannelSink(std::shared_ptr<Channel> channel, const void* writer, Publishing publishing)
      : channel_(std::move(channel)), writer_(writer), publishing_(publishing) {}
  ~ChannelSink() override { channel_->end_writer(writer_, complete_); }

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override {
    auto onward = std::make_shared<Batch>(batch.split({rows.begin(), rows.end()}));
    onward->ack = batch.ack.share();
    onward->keep_alive(nullptr, batch.bytes());
    parcel.messages.push_back({.rows = static_cast<uint32_t>(rows.size()), .attachment = onward.get()});
    parcel.attachment_bytes = onward->bytes();
    parcel.attachment = std::move(onward);
  }

  Status write(std::span<Message* const> messages, const std::stop_token& cancel) override {
    for (Message* message : messages) {
      WEIR_TRY(channel_->write(*static_cast<Batch*>(const_cast<void*>(message->attachment)), cancel));
      message->state = Message::State::written;
    }
    return {};
  }

  // In a finite run, the one commit is how the reader learns that its input was whole.
  std::optional<Instant> commit_due() const override {
    return publishing_ == Publishing::at_end ? std::nullopt : Sink::commit_due();
  }
  Status commit(const std::stop_token&) override {
    complete_ = true;
    return {};
  }

 private:
  std::shared_ptr<Channel> channel_;
  const void* writer_;
  Publishing publishing_;
  bool complete_ = false;
};

Status check_name(const config::Url& url) {
  if (url.hosts.empty() || !url.path.empty()) return url.node.error("write a channel as channel://NAME");
  return {};
}

Failure not_connected(const config::Url& url) {
  return url.node.error("{} exists only within `weir run` of the pipelines at both its ends", url.shown);
}

// The mutable members are set by `connect_channels`, before any pipeline is opened.
struct ChannelSourceSpec final : config::SourceSpec {
  Status prepare() override { return check_name(url); }
  bool bounded() const override { return is_bounded; }
  bool answers_senders() const override { return answers; }
  Result<std::unique_ptr<Source>> open(const Context&) const override {
    if (channel == nullptr) return not_connected(url);
    return std::make_unique<ChannelSource>(channel, is_bounded);
  }

  mutable std::shared_ptr<Channel> channel;
  mutable bool is_bounded = false;
  mutable bool answers = false;
};

struct ChannelSinkSpec final : config::SinkSpec {
  ChannelSinkSpec() { limits.batch_size = 1'000'000; }
  Status prepare() override {
    return limits.in_flight > 1 ? url.node.error("a channel has no use for in_flight") : check_name(url);
  }
  Result<std::unique_ptr<Sink>> open(const Context& context) const override {
    if (channel == nullptr) return not_connected(url);
    return std::make_unique<ChannelSink>(channel, context.lane.is_production() ? this : nullptr,
                                         context.publishing);
  }
  // Batches keep their lane through a channel, whose life follows production's writers alone.
  Result<std::unique_ptr<Sink>> open_twin(const Context& context) const override { return open(context); }

  mutable std::shared_ptr<Channel> channel;
};

const ChannelSourceSpec* channel_source(const Definition& pipeline) {
  return dynamic_cast<const ChannelSourceSpec*>(pipeline.source.spec.get());
}

std::vector<const ChannelSinkSpec*> channel_sinks(const Definition& pipeline) {
  std::vector<const ChannelSinkSpec*> found;
  for (const config::SinkSpec* sink : pipeline.outputs()) {
    if (const auto* spec = dynamic_cast<const ChannelSinkSpec*>(sink)) found.push_back(spec);
  }
  return found;
}

using Feeders = std::map<const ChannelSourceSpec*, std::vector<const Definition*>>;

// A channel's source takes after the sources that feed it. `depth` counts down to where only a circle can
// lead.
Status inherit(const ChannelSourceSpec& source, Feeders& feeders, size_t depth) {
  if (feeders[&source].empty())
    return source.url.node.error("no pipeline in this run writes to {}", source.url.shown);
  if (depth == 0) return source.url.node.error("{} is part of a circle of channels", source.url.shown);
  bool bounded = true;
  bool answers = true;
  for (const Definition* feeder : feeders[&source]) {
    if (const ChannelSourceSpec* earlier = channel_source(*feeder))
      WEIR_TRY(inherit(*earlier, feeders, depth - 1));
    bounded &= feeder->source.spec->bounded();
    answers &= feeder->source.spec->answers_senders();
  }
  source.is_bounded = bounded;
  source.answers = answers;
  return {};
}

const bool registered = config::Registry<config::SourceSpec>::add<ChannelSourceSpec>(
                            {"channel"},
                            "`channel://NAME` reads what other pipelines of the same `weir run` write to "
                            "that channel, and ends when they all have.") &&
                        config::Registry<config::SinkSpec>::add<ChannelSinkSpec>(
                            {"channel"},
                            "`channel://NAME` hands records to another pipeline of the same `weir run`. They "
                            "are acknowledged only when that one has delivered them.");

}  // namespace

Status connect_channels(std::span<const std::shared_ptr<const Definition>> pipelines) {
  std::map<std::string, const ChannelSourceSpec*> readers;
  for (const auto& pipeline : pipelines) {
    const ChannelSourceSpec* source = channel_source(*pipeline);
    if (source == nullptr) continue;
    if (!readers.emplace(source->url.shown, source).second) {
      return source->url.node.error("two pipelines read {}; give each a channel of its own",
                                    source->url.shown);
    }
    source->channel = std::make_shared<Channel>(source->url.shown);
  }
  Feeders feeders;
  for (const auto& pipeline : pipelines) {
    for (const ChannelSinkSpec* sink : channel_sinks(*pipeline)) {
      const auto reader = readers.find(sink->url.shown);
      if (reader == readers.end())
        return sink->url.node.error("no pipeline in this run reads {}", sink->url.shown);
      sink->channel = reader->second->channel;
      sink->channel->add_writer(sink);
      feeders[reader->second].push_back(pipeline.get());
    }
  }
  for (const auto& [name, source] : readers) WEIR_TRY(inherit(*source, feeders, readers.size()));
  return {};
}

void disconnect_channels(const Definition& pipeline) {
  if (const ChannelSourceSpec* source = channel_source(pipeline)) source->channel->end_reader();
  for (const ChannelSinkSpec* sink : channel_sinks(pipeline)) sink->channel->end_writer(sink, false);
}

}  // namespace weir::pipeline
