#include "base/file.hpp"
#include "cli/printing.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::cli {
namespace {

class OneNull final : public Source {
 public:
  Status run(Inlet& inlet, const std::stop_token&) override {
    Batch batch;
    batch.rows.push_back(batch.make_row(Value::null(), {}, batch.add_origin({"", "line"}), 1));
    inlet.push(std::move(batch));
    return {};
  }
};

class OneNullSpec final : public config::SourceSpec {
 public:
  bool bounded() const override { return true; }
  Result<std::unique_ptr<Source>> open(const Context&) const override { return std::make_unique<OneNull>(); }
};

class MapCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("PROGRAM", program_, "A jq program.").required();
    arguments.add("ENDPOINT", endpoints_,
                  "Sources, read in turn: paths, URLs or inline YAML. The default is standard input.");
    arguments.add("-r,--raw-output", raw_, "Print strings without quotes.");
    arguments.add("-c,--compact-output", compact_, "As in jq; the output is always compact.");
    arguments.add("-n,--null-input", null_input_, "Read nothing, and run the program once on null.");
    arguments.add("-f,--from-file", from_file_, "PROGRAM is the name of a file that holds it.");
    arguments.add("-L,--library-path FOLDER", library_paths_, "Look for modules here.");
    arguments.add("--arg NAME TEXT", texts_, "Set $NAME to a string.");
    arguments.add("--argjson NAME JSON", documents_, "Set $NAME to a JSON value.");
    arguments.add("--threads N", threads_, "Worker threads. The default is one for each core.");
  }

  Result<Exit> run() override {
    if (null_input_ && !endpoints_.empty()) return config_error("-n reads no input, so it takes no endpoint");
    config::Scope scope = WEIR_TRY(make_scope());
    const Printer printer = WEIR_TRY(Printer::make(WEIR_TRY(read_program()), raw_, scope));

    std::vector<config::SourceEndpoint> sources;
    if (null_input_) {
      sources.push_back({std::make_shared<OneNullSpec>()});
    } else if (endpoints_.empty()) {
      endpoints_.emplace_back("-");
    }
    for (const std::string& endpoint : endpoints_)
      sources.push_back(WEIR_TRY(source_argument(endpoint, scope)));
    return printer.print(sources, std::max<size_t>(threads_, 1));
  }

 private:
  Result<config::Node> read_program() const {
    constexpr size_t max_program_bytes = size_t{16} << 20;
    if (!from_file_) return config::scalar_argument("program", program_);
    return config::scalar_argument(program_, WEIR_TRY(read_file(program_, max_program_bytes)));
  }

  Result<config::Scope> make_scope() const {
    config::Scope scope{{.library_paths = library_paths_, .allow_environment = true}};
    if (from_file_) scope.jq.library_paths.push_back(std::filesystem::absolute(program_).parent_path());
    for (const auto& [name, text] : texts_) {
      if (!is_utf8(text)) return config_error("--arg {}: the text is not UTF-8", name);
      scope.jq.constants.push_back({name, to_json(Value::string(text))});
    }
    for (const auto& [name, json] : documents_) {
      Arena arena;
      if (const auto value = parse_json(json, arena); !value)
        return config_error("--argjson {}: {}", name, value.error().message);
      scope.jq.constants.push_back({name, json});
    }
    return scope;
  }

  std::string program_;
  std::vector<std::string> endpoints_;
  std::vector<std::string> library_paths_;
  Pairs texts_;
  Pairs documents_;
  size_t threads_ = pipeline::usable_cores();
  bool raw_ = false;
  bool compact_ = false;
  bool null_input_ = false;
  bool from_file_ = false;
};

const bool registered =
    Commands::add<MapCommand>({"map"}, "Run jq over any source, and print compact JSON lines.");

}  // namespace
}  // namespace weir::cli
