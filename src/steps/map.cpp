#include "config/component.hpp"
#include "config/registry.hpp"
#include "record/keep.hpp"

namespace weir::steps {
namespace {

class Map final : public PureStep {
 public:
  explicit Map(const config::Expression& program) : program_(program) {}

  void apply(Batch& batch) const override {
    std::vector<Row> output;
    output.reserve(batch.rows.size());
    Arena& arena = batch.arena();
    Arena& scratch = config::fresh_scratch();
    size_t output_bytes = 0;
    for (auto row = batch.rows.begin(); row != batch.rows.end(); ++row) {
      if (Batch::grown_large(output_bytes)) [[unlikely]] {
        batch.postponed.assign(row, batch.rows.end());
        break;
      }
      if (!row->body.present()) [[unlikely]] {
        output.push_back(*row);
        continue;
      }
      const Arena::Mark mark = arena.mark();
      const size_t earlier = output.size();
      scratch.reset();
      Keeper keeper(arena, scratch);
      Status status = program_.run(*row, scratch, [&](Value value) {
        output.push_back({keeper.keep(value), row->record, row->envelope});
      });
      if (status) [[likely]] {
        output_bytes += keeper.bytes() + ((output.size() - earlier) * sizeof(Row));
      } else {
        // All or nothing, so that replaying the dead letter repeats no output.
        output.resize(earlier);
        arena.rewind(mark);
        batch.refuse(*row, std::move(status.error().message));
      }
    }
    batch.rows = std::move(output);
  }

 private:
  const config::Expression& program_;
};

class MapSpec final : public config::StepSpec {
 public:
  void declare(config::Options& options) override {
    options.add("program", program_, "Each of its outputs is a record.").required();
  }
  std::string_view shorthand() const override { return "program"; }
  Result<Step> open(const Context&) const override { return std::make_shared<const Map>(program_); }

 private:
  config::Expression program_;
};

const bool registered = config::Registry<config::StepSpec>::add<MapSpec>(
    {"map"},
    "Replaces a record's body with the outputs of a jq program: none drops the record, and several fan out, "
    "each with its key and headers. A tombstone passes unchanged.");

}  // namespace
}  // namespace weir::steps
