#pragma once

#include "connectors/redis/server.hpp"
#include "connectors/redis/twin.hpp"
#include "formats/message_format.hpp"

namespace weir::connectors {

/// What the source and the lookup share. `Spec` is the class that derives from this, and `Role` its kind.
template <class Spec, class Role>
struct RedisReaderSpec : Role {
  void declare(config::Options& options) override {
    format_options.declare(options);
    server.declare(options);
    declare_twin(options, *this);
  }

  Status prepare() override {
    format = WEIR_TRY(format_options.make(this->url.node));
    WEIR_TRY(server.prepare(this->url));
    twin = WEIR_TRY(redis_twin_spec<Spec>(static_cast<const Spec&>(*this), [](Spec&) {}));
    return {};
  }

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane) const override {
    return redis_twins(twin, lane);
  }

  RedisServer server;
  formats::MessageFormatOptions format_options;
  std::shared_ptr<const formats::MessageFormat> format;
  std::shared_ptr<const Spec> twin;

 private:
  friend Spec;
  RedisReaderSpec() = default;
  RedisReaderSpec(const RedisReaderSpec&) = default;
};

}  // namespace weir::connectors
