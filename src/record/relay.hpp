#pragma once

#include <functional>
#include <memory>

#include "record/source.hpp"

namespace weir {

/// A source that stands between another one and the runtime. It hands on every call but `push`.
class Relay : public Source, protected Inlet {
 protected:
  void ready() override { inlet_->ready(); }
  bool is_running() const override { return inlet_->is_running(); }
  bool wait_for_room(Duration timeout) override { return inlet_->wait_for_room(timeout); }
  bool admits(const Lane& lane, size_t records) override { return inlet_->admits(lane, records); }
  bool has_room_for(const Lane& lane) override { return inlet_->has_room_for(lane); }
  void revoke(std::string_view origin) override { inlet_->revoke(origin); }
  void report(const Error& error) override { inlet_->report(error); }
  void set_progress(uint64_t done, uint64_t total) override { inlet_->set_progress(done, total); }
  void set_lag(int64_t records) override { inlet_->set_lag(records); }

  Inlet* inlet_ = nullptr;
};

/// Has the workers change each batch of another source, once they have decoded it.
class Reworked final : public Relay {
 public:
  Reworked(std::unique_ptr<Source> source, std::function<void(Batch&)> rework)
      : source_(std::move(source)), rework_(std::move(rework)) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    inlet_ = &inlet;
    return source_->run(*this, stop);
  }
  Status close(const std::stop_token& deadline) override { return source_->close(deadline); }

 private:
  void push(Batch batch) override {
    batch.decode = [this, decode = std::move(batch.decode)](Batch& own) {
      if (decode) decode(own);
      rework_(own);
    };
    inlet_->push(std::move(batch));
  }

  std::unique_ptr<Source> source_;
  std::function<void(Batch&)> rework_;
};

}  // namespace weir
