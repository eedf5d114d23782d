#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/options.hpp"

// The cases under `tests:` in a pipeline's file. `weir test` runs them.

namespace weir::pipeline {

struct Definition;

/// What inputs and expected outputs have in common.
struct TestRecord {
  std::optional<config::Node> body;
  bool tombstone = false;
  std::optional<config::Node> key;
  config::Entries<config::Node> headers;

  void declare(config::Options& options);
};

struct TestInput : TestRecord {
  std::optional<std::string> json;
  config::Entries<config::Node> meta;

  void declare(config::Options& options);
};

struct ExpectedOutput : TestRecord {
  std::vector<std::string> sinks;

  void declare(config::Options& options);
};

struct ExpectedLetter {
  std::optional<size_t> input;
  std::optional<std::string> component;
  std::optional<std::string> reason;

  void declare(config::Options& options);
};

struct TestCase {
  std::string name;
  std::vector<TestInput> inputs;
  config::Entries<config::Entries<config::Node>> lookups;
  std::vector<ExpectedOutput> outputs;
  std::vector<ExpectedLetter> dead_letters;

  void declare(config::Options& options);
};

/// Checks a completed pipeline's cases against its steps and sinks. `tests` is where they were written.
Status check_test_cases(const Definition& pipeline, const config::Node& tests);

}  // namespace weir::pipeline
