#include "connectors/http/listening.hpp"

#include <semaphore>

#include "clients/http/bearer.hpp"
#include "connectors/http/handover.hpp"

namespace weir::connectors {

void Listening::run(http::Service& service, Inlet& inlet, const std::stop_token& stop,
                    FunctionRef<void()> last_task) {
  inlet_ = &inlet;
  server_.start(service);
  inlet.ready();
  {
    std::binary_semaphore stopped(0);
    const std::stop_callback wake(stop, [&] { stopped.release(); });
    stopped.acquire();
  }
  if (Handover::is_under_way()) server_.pause();
  server_.post([this, last_task] {
    last_task();
    inlet_ = nullptr;
    detached_.count_down();
  });
  detached_.wait();
}

void Listening::close() {
  {
    const std::scoped_lock lock(gate_->mutex);
    gate_->shut = true;
  }
  if (owned_ != nullptr) Handover::leave(std::move(owned_));
}

Ack Listening::acknowledgement(Ack::Listener answer) {
  return Ack([this, gate = gate_, answer = std::move(answer)](Outcome outcome) mutable {
    const std::scoped_lock lock(gate->mutex);
    if (gate->shut) return;
    server_.post(
        [answer = std::move(answer), outcome = std::move(outcome)] mutable { answer(std::move(outcome)); });
  });
}

std::optional<http::Reply> demand_token(const http::Incoming& request, const Secret& token) {
  if (token.empty() || http::carries_token(request.fields, token.reveal())) return std::nullopt;
  return http::Reply::error(401, "the bearer token is missing or wrong", {"WWW-Authenticate", "Bearer"});
}

}  // namespace weir::connectors
