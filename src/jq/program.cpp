#include "jq/program.hpp"

#include "base/byte_order_mark.hpp"
#include "base/text.hpp"
#include "jq/compiler.hpp"
#include "jq/modules.hpp"

namespace weir::jq {
namespace {

[[gnu::cold, gnu::noinline]] Failure uncaught(Run& run) {
  constexpr size_t longest_message = 4096;
  const Value error = run.error();
  const std::string text = abbreviate(run.text(to_string(run, error)), longest_message);
  return bad_record("{}{}", text, error.is(Kind::string) ? "" : " (not a string)");
}

}  // namespace

struct Program::Compiled {
  Graph graph;
  const Node* root = nullptr;
  std::vector<bool> used_variables;
};

std::expected<Program, CompileError> Program::compile(std::string_view text, const CompileOptions& options) {
  text = without_byte_order_mark(text);
  auto compiled = std::make_shared<Compiled>();
  try {
    Compiler compiler(compiled->graph, options);
    compiled->root = compiler.program(text);
    compiled->used_variables = compiler.used_variables();
  } catch (const SourceFault& fault) {
    const auto [line, column] = locate(text, fault.offset);
    return std::unexpected(CompileError{fault.message, line, column});
  } catch (const LimitExceeded& limit) {
    return std::unexpected(CompileError{fmt::format("a constant {}", limit.what())});
  }
  return Program(std::move(compiled));
}

bool Program::uses_variable(size_t index) const { return compiled_->used_variables.at(index); }

Status Program::run(Value input, std::span<const Value> variables, Arena& scratch,
                    FunctionRef<void(Value)> emit) const {
  Run run(scratch, variables);
  try {
    const bool ended = for_each(*compiled_->root, run, input, nullptr, [&](Value output) {
      emit(output);
      return true;
    });
    if (ended) [[likely]]
      return {};
    return uncaught(run);
  } catch (const LimitExceeded& limit) {
    return bad_record("the expression {}", limit.what());
  } catch (const Halt& halt) {
    return halt.error ? Status(bad_record("{}", *halt.error)) : Status();
  }
}

}  // namespace weir::jq
