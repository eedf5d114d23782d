#include "tools/reference/schema.hpp"

#include "cli/file_kind_argument.hpp"

namespace weir::cli {
namespace {

class SchemaCommand final : public Command {
 public:
  void declare(Arguments& arguments) override { kind_.declare(arguments); }

  Result<Exit> run() override {
    const config::FileKinds::Entry& kind = kind_.entry();
    fmt::print("{}\n", tools::reference::json_schema(kind.make()->shape(), kind.summary));
    return Exit::success;
  }

 private:
  FileKindArgument kind_;
};

const bool registered =
    Commands::add<SchemaCommand>({"schema"}, "Print the JSON Schema of a kind of file, for editors.");

}  // namespace
}  // namespace weir::cli
