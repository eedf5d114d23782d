#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "pipeline/pipeline.hpp"

namespace weir::pipeline {

using Definitions = std::vector<std::shared_ptr<const Definition>>;

/// Reads the files of pipelines that are to run together, and checks them against each other.
Result<Definitions> load_workflow(std::span<const std::string> files, const config::Scope& scope);

/// Pipelines that run side by side. One that fails, even to open, leaves the others running.
class Workflow {
 public:
  struct Member {
    std::shared_ptr<const Definition> definition;
    std::unique_ptr<Pipeline> pipeline;  ///< Null if it could not be opened.
    std::optional<Status> result;        ///< Set by `collect` when it has ended.
  };

  /// Opens the pipelines, which `load_workflow` must have accepted.
  Workflow(const Definitions& definitions, const Services& services);
  ~Workflow() { abandon(); }

  /// `on_end` is called, on another thread, whenever a pipeline has ended.
  void start(const std::function<void()>& on_end);
  void drain();
  void abandon();

  /// Takes the results of pipelines that have ended, logs their failures, and returns whether all have.
  bool collect();

  /// Any thread may ask.
  bool is_ready() const;

  const std::vector<Member>& members() const { return members_; }

 private:
  std::vector<Member> members_;
};

}  // namespace weir::pipeline
