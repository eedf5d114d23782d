#include "config/component.hpp"
#include "config/registry.hpp"

namespace weir::steps {
namespace {

class Filter final : public PureStep {
 public:
  explicit Filter(const config::Expression& condition) : condition_(condition) {}

  void apply(Batch& batch) const override {
    Arena& scratch = config::fresh_scratch();
    std::erase_if(batch.rows, [&](const Row& row) {
      if (!row.body.present() && !condition_.reads_envelope()) return false;
      scratch.reset();
      Result<bool> wanted = condition_.test(row, scratch);
      if (!wanted) [[unlikely]]
        batch.refuse(row, std::move(wanted.error().message));
      return !wanted || !*wanted;
    });
  }

 private:
  const config::Expression& condition_;
};

class FilterSpec final : public config::StepSpec {
 public:
  void declare(config::Options& options) override {
    options.add("condition", condition_, "The record stays if any output is neither false nor null.")
        .required();
  }
  std::string_view shorthand() const override { return "condition"; }
  Result<Step> open(const Context&) const override { return std::make_shared<const Filter>(condition_); }

 private:
  config::Expression condition_;
};

const bool registered = config::Registry<config::StepSpec>::add<FilterSpec>(
    {"filter"},
    "Keeps the records for which a jq condition is true. A tombstone has no body to judge, so it stays, "
    "unless the condition uses `$key`, `$headers`, `$meta` or a variable: then it is judged with `.` as "
    "null.");

}  // namespace
}  // namespace weir::steps
