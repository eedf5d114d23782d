#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "config/endpoint.hpp"
#include "pipeline/sink_writer.hpp"

namespace weir::pipeline {

/// A parcel and the connection that it is for.
struct Addressed {
  SinkWriter* writer;
  std::unique_ptr<Parcel> parcel;
  SendTimes sent;
};

/// One sink in one lane: its connections, and the sharing out of rows among them. It is opened at the lane's
/// own address, which is what keeps test records out of production's stores.
class Outlet {
 public:
  static Result<std::unique_ptr<Outlet>> open(const config::SinkEndpoint& endpoint, const Context& context,
                                              const SinkWriter::Listener& listener);
  Outlet(const config::SinkEndpoint& endpoint, const Context& context);

  /// True in a test lane if the sink has no twin.
  bool leads_nowhere() const { return writers_.empty(); }
  const config::SinkEndpoint& endpoint() const { return endpoint_; }

  /// On any worker. Rows that cannot be encoded are refused in `batch`, under this sink's name.
  void encode(std::span<const Row> rows, Batch& batch, std::vector<Addressed>& out);

  /// See `SinkWriter`.
  bool wait_until_written(const std::stop_token& cancel);
  bool commit(bool complete, const std::stop_token& cancel);
  void cancel();
  void stop();

 private:
  void encode_for(SinkWriter& writer, std::span<const Row> rows, Batch& batch,
                  std::vector<Addressed>& out) const;

  const config::SinkEndpoint& endpoint_;
  const Context& context_;
  size_t batch_size_;
  Pace pace_;
  ErrorLog errors_;
  std::atomic<size_t> next_writer_ = 0;
  std::vector<std::unique_ptr<SinkWriter>> writers_;  // none if a test lane has no twin here
};

/// Hands parcels to their connections, each with a share of `ack`. `rows` owns what they point into.
void send(std::vector<Addressed> parcels, const std::shared_ptr<const void>& rows, const Ack& ack,
          const Receipt& receipt, Budget& budget, size_t account);

/// The memory that the parcels hold.
size_t bytes_of(std::span<const Addressed> parcels);

/// Whether the parcels need their batch to stay alive.
bool point_into_batch(std::span<const Addressed> parcels);

}  // namespace weir::pipeline
