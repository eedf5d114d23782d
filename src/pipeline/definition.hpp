#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "config/endpoint.hpp"
#include "pipeline/test_case.hpp"

namespace weir::pipeline {

/// The names of the components that every pipeline has.
inline constexpr std::string_view source_name = "source";
inline constexpr std::string_view router_name = "to";  ///< Refuses the records that match no sink.
inline constexpr std::string_view dead_letters_name = "dead_letters";

/// A pipeline as its file gives it, read and checked. Nothing has been opened.
struct Definition {
  std::string name;
  std::filesystem::path file;  ///< Absolute; empty if it has none.
  std::vector<std::filesystem::path> library_paths;
  config::SourceEndpoint source;
  std::vector<config::StepEntry> steps;
  std::vector<config::SinkEndpoint> sinks;
  std::optional<config::SinkEndpoint> dead_letters;
  bool test_lane = false;
  ByteSize buffer{size_t{32} << 20};
  std::vector<TestCase> tests;

  // For commands that run a pipeline of their own making.
  std::optional<Publishing> publishing;  ///< Otherwise it follows from the source.
  bool unmatched_are_filtered = false;   ///< Instead of dead-lettered.
  bool stops_when_failing = true;

  void declare(config::Options& options);

  /// The sinks, and that of the dead letters.
  std::vector<const config::SinkSpec*> outputs() const;

  /// The source, the endpoints that steps use, and the outputs.
  std::vector<const config::EndpointSpec*> endpoints() const;

  /// Names the steps and sinks that have no name, and checks the parts against each other.
  Status complete(const config::Node& where);
};

/// Whether both sinks write one file or folder, where each would spoil the other's output.
bool write_one_file(const config::SinkSpec& one, const config::SinkSpec& other);

/// `scope` holds what the command line adds, such as `-L`. Afterwards it is what the sinks' expressions saw.
Result<Definition> parse_definition(const config::Node& document, config::Scope& scope);

Result<Definition> load_definition(const std::filesystem::path& file, config::Scope scope = {});

}  // namespace weir::pipeline
