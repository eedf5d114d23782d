#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "jq/compiler.hpp"
#include "jq/modules.hpp"
#include "jq/parser.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"

namespace weir::jq {
namespace {

using Rule = Syntax::Rule;
using Space = Name::Space;

const Name* find(Scope scope, Space space, std::string_view text, size_t arity = 0) {
  const Name* name = scope.names;
  while (name != nullptr && (name->space != space || name->arity != arity || name->text != text))
    name = name->outer;
  return name;
}

[[noreturn]] void refuse_unknown_filter(const Syntax& call, Scope scope) {
  std::vector<std::string> known;
  std::vector<std::string> same_name;
  const auto consider = [&](std::string_view name, size_t arity) {
    known.emplace_back(name);
    if (name == call.text) same_name.push_back(fmt::format("{}/{}", name, arity));
  };
  for (const Name* name = scope.names; name != nullptr; name = name->outer) {
    if (name->space == Space::filter) consider(name->text, name->arity);
  }
  for (const Family& family : builtin_families()) {
    for (const Builtin& builtin : family.builtins) consider(builtin.name(), builtin.arity());
  }
  const std::string hint = same_name.empty() ? suggestion(call.text, known)
                                             : fmt::format("; there is {}, with \";\" between arguments",
                                                           join(same_name, " and "));
  if (call.text.starts_with('@'))
    throw SourceFault{fmt::format("{} is not a valid format{}", call.text, hint), call.offset};
  throw SourceFault{fmt::format("{}/{} is not defined{}", call.text, call.parts.size(), hint), call.offset};
}

// A fault within a builtin's definition is reported where it is called.
void move_to(Syntax& syntax, size_t offset) {
  syntax.offset = offset;
  for (Syntax& part : syntax.parts) move_to(part, offset);
}

Value environment(Arena& arena) {
  ObjectBuilder variables(arena);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos && is_utf8(text)) {
      variables.set(text.substr(0, equals), Value::string(text.substr(equals + 1)));
    }
  }
  return variables.finish();
}

Value parse_constant(const Constant& constant, Arena& arena) {
  const Result<Value> value = parse_json(constant.json, arena);
  if (!value) throw SourceFault{fmt::format("${}: {}", constant.name, value.error().message), 0};
  return *value;
}

Value program_arguments(std::span<const Constant> constants, Arena& arena) {
  ObjectBuilder named(arena);
  for (const Constant& constant : constants) named.set(constant.name, parse_constant(constant, arena));
  ObjectBuilder arguments(arena);
  arguments.set("positional", Value::array({}));
  arguments.set("named", named.finish());
  return arguments.finish();
}

}  // namespace

void Compiler::declare(Scope& scope, Name name) {
  name.outer = scope.names;
  scope.names = &names_.emplace_back(std::move(name));
}

void Compiler::push(Scope& scope, Space space, const std::string& text, bool many) {
  declare(scope, {.space = space, .text = text, .depth = ++scope.depth, .many = many});
}

const Node* Compiler::global_variable(const std::string& name) {
  const auto supplied = std::ranges::find(options_.variables, name);
  if (supplied != options_.variables.end()) {
    const size_t index = supplied - options_.variables.begin();
    used_variables_[index] = true;
    return make_supplied_variable(graph_, index);
  }
  for (size_t i = options_.constants.size(); i-- > 0;) {
    if (options_.constants[i].name == name)
      return graph_.constant(parse_constant(options_.constants[i], scratch_));
  }
  if (name == "ARGS") return graph_.constant(program_arguments(options_.constants, scratch_));
  return name == "ENV" && options_.allow_environment ? graph_.constant(environment(scratch_)) : nullptr;
}

const Node* Compiler::variable(const Syntax& syntax, Scope scope) {
  if (const Name* name = find(scope, Space::variable, syntax.text)) {
    return name->constant != nullptr ? name->constant : make_variable(graph_, scope.depth - name->depth);
  }
  const Node*& global = globals_[syntax.text];
  if (global == nullptr) global = global_variable(syntax.text);
  if (global != nullptr) return global;
  if (syntax.text == "ENV") {
    throw SourceFault{
        "env and $ENV are left out: a pipeline's expressions cannot read the environment; "
        "write ${NAME} in the pipeline's file instead",
        syntax.offset};
  }
  std::vector<std::string> known = options_.variables;
  for (const Constant& constant : options_.constants) known.push_back(constant.name);
  for (const Name* name = scope.names; name != nullptr; name = name->outer) {
    if (name->space == Space::variable) known.push_back(name->text);
  }
  for (std::string& name : known) name.insert(0, "$");
  throw SourceFault{fmt::format("${} is not defined{}", syntax.text, suggestion("$" + syntax.text, known)),
                    syntax.offset};
}

const Node* Compiler::leave(const Syntax& syntax, Scope scope) {
  const Name* label = find(scope, Space::label, syntax.text);
  if (label == nullptr)
    throw SourceFault{fmt::format("break ${0} is not within label ${0}", syntax.text), syntax.offset};
  return make_break(graph_, scope.depth - label->depth);
}

void Compiler::define(const Syntax& definition, Scope& scope) {
  UserFunction& function = functions_.emplace_back(&definition);
  declare(scope, {.space = Space::filter,
                  .text = definition.text,
                  .arity = definition.parts.size() - 1,
                  .function = &function});
  function.scope = scope;
  body_of(function, false);
}

const Node*& Compiler::body_of(UserFunction& function, bool many) {
  const Node**& body = function.bodies.at(many ? 1 : 0);
  if (body != nullptr) return *body;
  body = &graph_.add_body();
  const std::vector<Syntax>& parts = function.definition->parts;
  Scope scope = function.scope;
  for (size_t i = 0; i + 1 < parts.size(); ++i) push(scope, Space::filter, parts[i].text, many);
  return *body = with_value_parameters(*function.definition, 0, scope);
}

// `def f($a): body` means `def f(a): a as $a | body`.
const Node* Compiler::with_value_parameters(const Syntax& definition, size_t from, Scope scope) {
  for (size_t i = from; i + 1 < definition.parts.size(); ++i) {
    const Syntax& parameter = definition.parts[i];
    if (parameter.rule != Rule::variable) continue;
    const Node* source = compile({Rule::call, parameter.offset, parameter.text}, scope);
    if (source->constant().present()) {
      declare(scope, {.space = Space::variable, .text = parameter.text, .constant = source});
      continue;
    }
    push(scope, Space::variable, parameter.text);
    return make_binding(graph_, source, {std::vector<Nodes>(1)},
                        with_value_parameters(definition, i + 1, scope));
  }
  return compile(definition.parts.back(), scope);
}

const Node* Compiler::call(const Syntax& syntax, Scope scope) {
  const Name* name = find(scope, Space::filter, syntax.text, syntax.parts.size());
  if (name == nullptr) return builtin_call(syntax, scope);
  if (name->argument != nullptr) return compile(*name->argument, {name->argument_names, scope.depth});
  if (name->function == nullptr) return make_parameter(graph_, scope.depth - name->depth, name->many);
  const Nodes arguments = compile_parts(syntax, scope);
  return make_call(graph_, body_of(*name->function, any_many(arguments)),
                   scope.depth - name->function->scope.depth, arguments);
}

const Node* Compiler::builtin_call(const Syntax& syntax, Scope scope) {
  const Builtin* builtin = find_builtin(syntax.text, syntax.parts.size());
  if (builtin == nullptr) refuse_unknown_filter(syntax, scope);
  if (std::holds_alternative<LeftOut>(builtin->implementation)) {
    throw SourceFault{
        fmt::format("{}/{} is left out. {}", syntax.text, syntax.parts.size(), builtin->summary),
        syntax.offset};
  }
  if (std::holds_alternative<Definition>(builtin->implementation)) return expand(*builtin, syntax, scope);
  return make_builtin(graph_, *builtin, compile_parts(syntax, scope));
}

const Node* Compiler::expand(const Builtin& builtin, const Syntax& caller, Scope scope) {
  const auto [entry, added] = definitions_.try_emplace(&builtin);
  Syntax& definition = entry->second;
  if (added) {
    const std::string source =
        fmt::format("def {}: {};", builtin.signature, std::get<Definition>(builtin.implementation));
    definition = std::move(parse(source, "<builtin>").parts[0].parts[0]);
  }
  move_to(definition, caller.offset);
  Scope inner{nullptr, scope.depth};
  for (size_t i = 0; i < caller.parts.size(); ++i) {
    declare(inner, {.space = Space::filter,
                    .text = definition.parts[i].text,
                    .argument = &caller.parts[i],
                    .argument_names = scope.names});
  }
  return with_value_parameters(definition, 0, inner);
}

Scope Compiler::imports(const Syntax& module, const std::filesystem::path& file) {
  Scope scope;
  for (size_t i = 0; i + 1 < module.parts.size(); ++i) {
    const Syntax& import = module.parts[i];
    const Syntax& alias = import.parts[0];
    if (alias.rule == Rule::variable) {
      const ModuleFile data = read_module(import, file, options_.library_paths);
      const Node* value = graph_.constant(parse_data_module(import, data, scratch_));
      declare(scope, {.space = Space::variable, .text = alias.text, .constant = value});
      declare(scope, {.space = Space::variable, .text = alias.text + "::" + alias.text, .constant = value});
      continue;
    }
    for (Name name : load(import, file)) {
      if (alias.rule == Rule::call) name.text.insert(0, alias.text + "::");
      declare(scope, std::move(name));
    }
  }
  return scope;
}

const Compiler::Names& Compiler::load(const Syntax& import, const std::filesystem::path& importer) {
  const ModuleFile file = read_module(import, importer, options_.library_paths);
  if (const auto loaded = modules_.find(file.path); loaded != modules_.end()) return loaded->second;
  if (std::ranges::contains(loading_, file.path)) {
    throw SourceFault{fmt::format("{} imports itself, directly or through others", file.path.string()),
                      import.offset};
  }
  loading_.push_back(file.path);
  try {
    Names names = exports(sources_.emplace_back(parse(file.text, file.path.string())), file.path);
    loading_.pop_back();
    return modules_[file.path] = std::move(names);
  } catch (const SourceFault& fault) {
    const auto [line, column] = locate(file.text, fault.offset);
    throw SourceFault{fmt::format("{}:{}:{}: {}", file.path.string(), line, column, fault.message),
                      import.offset};
  }
}

Compiler::Names Compiler::exports(const Syntax& module, const std::filesystem::path& file) {
  Scope scope = imports(module, file);
  const Syntax& body = module.parts.back();
  const Syntax& last = body.rule == Rule::definitions ? body.parts.back() : body;
  if (last.rule != Rule::identity) throw SourceFault{"a module may hold only definitions", last.offset};
  Names names;
  for (size_t i = 0; i + 1 < body.parts.size(); ++i) {
    define(body.parts[i], scope);
    names.push_back(*scope.names);
  }
  return names;
}

}  // namespace weir::jq
