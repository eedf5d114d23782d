#include "connectors/http/listener.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "clients/http/uri.hpp"
#include "connectors/http/events.hpp"
#include "connectors/http/handover.hpp"
#include "connectors/http/listening.hpp"
#include "connectors/http/receipts.hpp"
#include "connectors/http/request_log.hpp"
#include "formats/message_batch.hpp"
#include "record/edit.hpp"

namespace weir::connectors {
namespace {

using http::Incoming;
using http::Reply;

// Senders who wait for results would otherwise all move in step, and leave each thread idle in turn.
constexpr size_t most_requests_for_results = 16;

std::string_view without_last_slash(std::string_view path) {
  return path.ends_with('/') ? path.substr(0, path.size() - 1) : path;
}

// The members of `$meta`.
Value details_of(const Incoming& request, std::string_view path, Arena& arena) {
  const auto text = [&](std::string_view bytes) { return Value::string_or_bytes(arena.copy(bytes)); };
  ObjectBuilder query(arena, 1);
  if (const size_t mark = request.target.find('?'); mark != std::string_view::npos) {
    for (const auto& [name, value] : http::decode_query(request.target.substr(mark + 1)))
      query.set(text(name), text(value));
  }
  ObjectBuilder details(arena, 3);
  details.set("method", text(request.method));
  details.set("path", text(path.empty() ? "/" : path));
  details.set("query", query.finish());
  return details.finish();
}

// The requests of one lane that arrive in one turn of the server's loop. They share batches and an
// acknowledgement, so the pipeline's cost for each batch is shared too.
struct Gathering {
  formats::MessageBatch messages;
  std::shared_ptr<std::vector<Receipt>> receipts;
  Ack ack;
};

// Apart from `run` and `close`, all of it runs on the server's thread.
class HttpListener final : public Source, private http::Service {
 public:
  HttpListener(ListenerSettings settings, std::unique_ptr<RequestLog> log,
               std::unique_ptr<http::Server> server)
      : settings_(std::move(settings)), log_(std::move(log)), listening_(std::move(server)) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    listening_.run(*this, inlet, stop, [this] { push_gathered(); });
    return {};
  }

  Status close(const std::stop_token& /*deadline*/) override {
    listening_.close();
    return {};
  }

 private:
  std::optional<Reply> screen(const Incoming& request) override {
    if (auto refusal = demand_token(request, settings_.token)) return refusal;
    const std::string_view path = without_last_slash(http::path_of(request));
    const std::string_view expected = without_last_slash(settings_.path);
    if (path != expected && http::percent_decode(path) != expected)
      return Reply::error(404, fmt::format("events go to {}", expected.empty() ? "/" : expected));
    if (request.method != "POST" && request.method != "PUT")
      return Reply::error(405, "send events with POST or PUT", {"Allow", "POST, PUT"});
    return std::nullopt;
  }

  void serve(const Incoming& request, http::Ticket ticket) override {
    if (auto refusal = take(request, ticket)) listening_.server().reply(ticket, std::move(*refusal));
  }

  std::optional<Reply> take(const Incoming& request, http::Ticket ticket) {
    Inlet* inlet = listening_.inlet();
    if (inlet == nullptr) return Reply::error(503, "the pipeline is stopping");
    if (request.body.size() > max_events_in_a_request && count_events(request) > max_events_in_a_request)
      return Reply::error(
          413, "the body holds more than the limit of " + counted(max_events_in_a_request, "event"));
    const auto run = http::find(request.fields, test_run_header);
    const Lane lane = run ? Lane::test(std::string(*run)) : Lane::production();
    if (run && !inlet->admits(lane, count_events(request)))
      return Reply::error(409, fmt::format("the test run \"{}\" is not open", printable(*run)));
    auto gathering = gatherings_.find(lane);
    if (gathering == gatherings_.end()) {
      if (!inlet->has_room_for(lane)) return Reply::error(503, "the pipeline is full");
      if (gatherings_.empty()) listening_.server().post([this] { push_gathered(); });
      gathering = gatherings_.emplace(lane, start_gathering()).first;
    }
    Receipt receipt{.ticket = ticket, .before = position_};
    const bool filled_a_batch = add_events(request, lane, gathering->second, receipt);
    if (receipt.events == 0) return Reply::error(400, "the body holds no event");
    gathering->second.receipts->push_back(receipt);
    const bool enough = settings_.results && gathering->second.receipts->size() == most_requests_for_results;
    if (filled_a_batch || enough) push_gathered();  // the next request then asks for room
    return std::nullopt;
  }

  size_t count_events(const Incoming& request) const {
    size_t events = 0;
    for_each_event(request, *settings_.format, [&](std::string_view, int64_t) { ++events; });
    return events;
  }

  Gathering start_gathering() {
    auto receipts = std::make_shared<std::vector<Receipt>>();
    Ack ack = listening_.acknowledgement([this, receipts](Outcome outcome) {
      answer_senders(listening_.server(), *receipts, settings_.name, std::move(outcome),
                     settings_.results.get());
    });
    return {formats::MessageBatch(settings_.format), std::move(receipts), std::move(ack)};
  }

  bool add_events(const Incoming& request, const Lane& lane, Gathering& gathering, Receipt& receipt) {
    formats::MessageBatch& messages = gathering.messages;
    const Origin* origin = nullptr;
    const Envelope* envelope = nullptr;
    bool filled_a_batch = false;
    for_each_event(request, *settings_.format, [&](std::string_view bytes, int64_t line) {
      if (origin == nullptr || messages.empty()) {
        Arena& arena = messages.batch().arena();
        origin = messages.batch().add_origin(
            {settings_.name, "event", details_of(request, settings_.path, arena)});
        envelope = arena.make(Envelope{.headers = headers_of(request, arena)});
      }
      position_ = receipt.last = receipt.before + line;
      ++receipt.events;
      if (log_ != nullptr && lane.is_production()) log_->add(origin->details, envelope->headers, bytes);
      messages.add(bytes, origin, position_, envelope);
      if (messages.full()) {
        push(lane, gathering);
        filled_a_batch = true;
      }
    });
    return filled_a_batch;
  }

  std::span<const Header> headers_of(const Incoming& request, Arena& arena) const {
    auto* headers = arena.allocate<Header>(request.fields.size());
    size_t count = 0;
    for (const http::Field& field : request.fields) {
      const std::string name = to_lower(field.name);
      if (std::ranges::contains(settings_.kept_headers, name) ||
          (!http::is_transport_field(name) && !http::names_a_credential(name)))
        headers[count++] = {arena.copy(name), arena.copy(field.value)};
    }
    return {headers, count};
  }

  void push(const Lane& lane, Gathering& gathering) {
    Batch batch = gathering.messages.finish();
    batch.lane = lane;
    batch.ack = gathering.ack.share();
    listening_.inlet()->push(std::move(batch));
  }

  void push_gathered() {
    if (log_ != nullptr) log_->flush();
    for (auto& [lane, gathering] : gatherings_) {
      if (!gathering.messages.empty()) push(lane, gathering);
      gathering.ack.settle();
    }
    gatherings_.clear();
  }

  ListenerSettings settings_;
  std::unique_ptr<RequestLog> log_;  // null without one
  struct ByRun {
    // Only open runs are gathered, and those have names.
    bool operator()(const Lane& left, const Lane& right) const { return left.run() < right.run(); }
  };
  std::map<Lane, Gathering, ByRun> gatherings_;
  int64_t position_ = 0;
  Listening listening_;
};

}  // namespace

Result<std::unique_ptr<Source>> open_http_listener(ListenerSettings settings) {
  std::unique_ptr<RequestLog> log;
  if (!settings.request_log.empty()) log = WEIR_TRY(RequestLog::open(settings.request_log, settings.format));
  auto server = Handover::listen(settings.server);
  if (!server) return fatal("{}; to fetch from that address instead, add poll: once", server.error().message);
  return std::make_unique<HttpListener>(std::move(settings), std::move(log), std::move(*server));
}

}  // namespace weir::connectors
