#include "pipeline/ready_made.hpp"

namespace weir::pipeline {
namespace {

struct ReadyMadeSpec final : config::StepSpec {
  void declare(config::Options&) override {}
  Result<Step> open(const Context& context) const override { return make(context); }

  std::function<Result<Step>(const Context&)> make;
};

}  // namespace

config::StepEntry ready_made_step(std::string name, std::function<Result<Step>(const Context&)> open) {
  auto spec = std::make_shared<ReadyMadeSpec>();
  spec->make = std::move(open);
  return {std::move(spec), name, std::move(name)};
}

}  // namespace weir::pipeline
