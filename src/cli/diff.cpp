#include "tools/diff/diff.hpp"

#include "cli/host.hpp"
#include "cli/reporting.hpp"
#include "pipeline/snapshot.hpp"

namespace weir::cli {
namespace {

class DiffCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("A", endpoints_[0], "The expected records: a path, a URL or inline YAML.").required();
    arguments.add("B", endpoints_[1], "The actual records.").required();
    arguments.add("--key EXPR", key_, "What pairs a record of A with one of B, such as .id or $key.")
        .required();
    arguments.add("--map EXPR", map_, "Compare what this makes of each record, instead of its body.");
    arguments.add("--ignore PATH", ignored_, "Nothing at this path counts, as in .updatedAt or .items[].id.");
    arguments.add("--tolerance PATH=AMOUNT", tolerances_, "Numbers there may differ by 0.01, say, or 1%.");
    arguments.add("--unordered PATH", unordered_, "The order of this array does not count.");
    arguments.add("--keyed PATH=EXPR", keyed_, "Pair the elements of this array by EXPR, as in .items=.sku.");
    arguments.add("--memory SIZE", memory_,
                  "Records past this go to a file in $TMPDIR. The default is 256MiB.");
    arguments.add("--threads N", request_.threads, "Worker threads. The default is one for each core.");
    declare_library_paths(arguments, scope_.jq.library_paths);
    junit_.declare(arguments);
    html_.declare(arguments);
    arguments.add("--json", json_, "Print the result as JSON.");
  }

  Result<Exit> run() override {
    constexpr size_t most_threads = 256;
    WEIR_TRY(junit_.check());
    WEIR_TRY(html_.check());
    request_.threads = std::clamp<size_t>(request_.threads, 1, most_threads);
    for (size_t i = 0; i < endpoints_.size(); ++i) {
      request_.sources.at(i) = WEIR_TRY(
          pipeline::parse_snapshot(WEIR_TRY(config::load_argument("endpoint", endpoints_.at(i))), scope_));
    }
    request_.key = WEIR_TRY(compile("--key", key_));
    if (!map_.empty()) request_.map = WEIR_TRY(compile("--map", map_));
    if (!memory_.empty()) request_.memory_bytes = WEIR_TRY(parse_size(memory_)).bytes;
    WEIR_TRY(read_rules());
    return deliver(verdict::render(WEIR_TRY(tools::diff::run(request_))), json_, junit_, html_);
  }

 private:
  Result<config::Expression> compile(std::string name, std::string text) const {
    return config::Expression::compile(config::scalar_argument(std::move(name), std::move(text)), scope_);
  }

  static Result<std::pair<std::string, std::string>> split_rule(std::string_view option,
                                                                const std::string& text) {
    const size_t mark = text.find('=');
    if (mark == std::string::npos)
      return config_error("{} {}: expected a path, \"=\" and a value", option, text);
    return std::pair(text.substr(0, mark), text.substr(mark + 1));
  }

  Status read_rules() {
    compare::Rules& rules = request_.rules;
    for (const std::string& path : ignored_) rules.push_back({.path = path, .ignore = true});
    for (const std::string& path : unordered_) rules.push_back({.path = path, .unordered = true});
    for (const std::string& text : tolerances_) {
      const auto [path, amount] = WEIR_TRY(split_rule("--tolerance", text));
      rules.push_back({.path = path, .tolerance = amount});
    }
    for (const std::string& text : keyed_) {
      const auto [path, source] = WEIR_TRY(split_rule("--keyed", text));
      const config::Expression key = WEIR_TRY(compile("--keyed", source));
      rules.push_back({.path = path, .key = key});
    }
    for (compare::Rule& rule : rules) WEIR_TRY(rule.prepare());
    return {};
  }

  std::array<std::string, 2> endpoints_;
  std::string key_;
  std::string map_;
  std::vector<std::string> ignored_;
  std::vector<std::string> tolerances_;
  std::vector<std::string> unordered_;
  std::vector<std::string> keyed_;
  std::string memory_;
  config::Scope scope_;
  JunitArgument junit_;
  HtmlArgument html_;
  bool json_ = false;
  tools::diff::Request request_{.threads = pipeline::usable_cores()};
};

const bool registered = Commands::add<DiffCommand>(
    {"diff"}, "Compare two sets of records by key, from any sources, in any order.");

}  // namespace
}  // namespace weir::cli
