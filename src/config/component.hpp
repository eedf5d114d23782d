#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/expression.hpp"
#include "config/options.hpp"
#include "config/twin.hpp"
#include "config/url.hpp"
#include "record/context.hpp"
#include "record/lookup.hpp"
#include "record/sink.hpp"
#include "record/source.hpp"
#include "record/step.hpp"

// A spec is a component as the user configured it. It is read and checked before any record moves, and
// outlives every instance that is opened from it.

namespace weir::config {

class EndpointSpec {
 public:
  virtual ~EndpointSpec() = default;

  virtual void declare(Options& /*options*/) {}

  /// Called with `url` and the options read. Checks them together, and touches neither the network nor any
  /// data, because `weir check` calls it too.
  virtual Status prepare() { return {}; }

  /// Whether `address` (see `SinkSpec::address`) is what this endpoint reads or writes in production.
  virtual bool is_at(std::string_view address) const { return address == url.shown; }

  /// What stands in for this endpoint in a test lane: one twin, one for each of several topics, or none.
  virtual std::vector<std::unique_ptr<Twin>> twins(const Lane& /*lane*/) const { return {}; }

  Url url;
  /// The `twin` option, which a connector that has twins declares. Empty unless the user gave it.
  std::string named_twin;
};

class SourceSpec : public EndpointSpec {
 public:
  /// Whether the input ends by itself, which makes the run finite.
  virtual bool bounded() const = 0;

  /// Whether the source passes each rejection back to its sender. Then a flood of them does not stop it.
  virtual bool answers_senders() const { return false; }

  /// Whether writing to `address` (see `SinkSpec::address`) would change what this source reads.
  virtual bool reads(std::string_view address) const { return address == url.shown; }

  /// Parses the bytes of one record that this source refused, for the replay of its dead letter.
  virtual Result<Value> parse_again(const Record& /*record*/, Arena& /*arena*/) const {
    return bad_record(
        "it cannot be parsed apart from the rest of its input; mend the input and run it again");
  }

  /// Must not wait for a store: connect in `run`. A missing file or a port in use is an error here.
  virtual Result<std::unique_ptr<Source>> open(const Context& context) const = 0;

  /// Follows, without end, what is written to the twin of `context.lane` during its run. Null if there is
  /// none.
  virtual Result<std::unique_ptr<Source>> open_twin(const Context& /*context*/) const { return nullptr; }

  bool is_at(std::string_view address) const final { return reads(address); }
};

/// Every sink takes these. A connector sets its own defaults in its constructor.
struct SinkLimits {
  size_t batch_size = 10'000;
  size_t in_flight = 1;
  std::optional<double> rate;

  void declare(Options& options);
};

class SinkSpec : public EndpointSpec {
 public:
  /// What it writes to, spelled one way: a canonical path, or a URL without credentials.
  virtual std::string address() const { return url.shown; }

  bool is_at(std::string_view other) const override { return other == address(); }

  /// Opens a connection to production's address. Called once for each write in flight.
  virtual Result<std::unique_ptr<Sink>> open(const Context& context) const = 0;

  /// Opens one to the twin of `context.lane`, a test lane. Null if there is none: it gets no test records.
  virtual Result<std::unique_ptr<Sink>> open_twin(const Context& /*context*/) const { return nullptr; }

  SinkLimits limits;
  /// A sink whose store has keys declares this as its `key` option. Rows with one key then keep their order
  /// when several writes are in flight.
  Expression key;

  /// The result of `key`, or without that the row's own key.
  Result<std::optional<std::string_view>> key_of(const Row& row, Arena& scratch) const {
    return key ? key.text(row, scratch) : row.envelope->key;
  }
};

class LookupSpec : public EndpointSpec {
 public:
  /// Called once for each request in flight. Must not wait for a store: connect in `fetch`.
  virtual Result<std::unique_ptr<Lookup>> open(const Context& context) const = 0;

  /// The same for the twin of `context.lane`. Null if there is none.
  virtual Result<std::unique_ptr<Lookup>> open_twin(const Context& /*context*/) const { return nullptr; }

  // A connector sets its own defaults in its constructor.
  size_t batch_size = 1000;  ///< The most keys in one `fetch`.
  size_t in_flight = 2;
};

class StepSpec {
 public:
  virtual ~StepSpec() = default;

  /// The options under the step's name.
  virtual void declare(Options& options) = 0;

  /// The option that a bare value stands for, as in `filter: EXPR`. Empty if there is none.
  virtual std::string_view shorthand() const { return {}; }

  /// Called with the options read; `node` is for errors. It may add to what later steps see.
  virtual Status prepare(const Node& /*node*/, Scope& /*scope*/) { return {}; }

  /// The endpoints that it uses, whose twins a test lane needs.
  virtual std::vector<const EndpointSpec*> endpoints() const { return {}; }

  /// Called once for each lane.
  virtual Result<Step> open(const Context& context) const = 0;
};

}  // namespace weir::config
