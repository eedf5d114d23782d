#include "jq/parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "jq/lexer.hpp"
#include "jq/stack.hpp"

namespace weir::jq {
namespace {

using Rule = Syntax::Rule;
using Type = Token::Type;

enum Level : uint8_t { none, alternative, assignment, disjunction, conjunction, comparison, sum, product };

constexpr auto operators = std::to_array<std::pair<std::string_view, Level>>(
    {{"//", alternative},  {"=", assignment},  {"|=", assignment}, {"+=", assignment},  {"-=", assignment},
     {"*=", assignment},   {"/=", assignment}, {"%=", assignment}, {"//=", assignment}, {"or", disjunction},
     {"and", conjunction}, {"==", comparison}, {"!=", comparison}, {"<", comparison},   {"<=", comparison},
     {">", comparison},    {">=", comparison}, {"+", sum},         {"-", sum},          {"*", product},
     {"/", product},       {"%", product}});

constexpr auto keywords = std::to_array<std::string_view>({"as", "def", "if", "then", "elif", "else", "end",
                                                           "and", "or", "reduce", "foreach", "try", "catch",
                                                           "label", "import", "include", "module", "break"});

[[noreturn]] void refuse_nesting(size_t offset) {
  throw SourceFault{fmt::format("the program nests deeper than the limit of {}", max_program_nesting),
                    offset};
}

void add(Syntax& parent, Syntax part) {
  parent.height = std::max(parent.height, part.height + 1);
  if (parent.height > max_program_nesting) refuse_nesting(parent.offset);
  parent.parts.push_back(std::move(part));
}

// Takes its parts ready-made, because the order in which arguments are evaluated is not defined.
template <class... Parts>
Syntax make(Rule rule, size_t offset, std::string_view text = {}, Parts... parts) {
  Syntax syntax{rule, offset, std::string(text)};
  (add(syntax, std::move(parts)), ...);
  return syntax;
}

class Parser {
 public:
  Parser(std::string_view source, std::string_view file)
      : source_(source), file_(file), lexer_(source), token_(lexer_.next()) {}

  Syntax module() {
    Syntax result = here(Rule::module);
    if (accept("module")) {
      if (query().rule != Rule::object) throw SourceFault{"module metadata must be an object", result.offset};
      expect(";");
    }
    while (at("import") || at("include")) add(result, import());
    add(result, token_.type == Type::end ? here(Rule::identity) : query());
    if (token_.type != Type::end) unexpected("an operator or the end of the program");
    return result;
  }

 private:
  bool at(std::string_view text) const { return token_.text == text; }
  Token take() { return std::exchange(token_, lexer_.next()); }
  bool accept(std::string_view text) { return at(text) && take().type != Type::end; }
  Syntax here(Rule rule) const { return make(rule, token_.offset); }
  Syntax null() const { return make(Rule::builtin_call, token_.offset, "null"); }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    const std::string found =
        token_.type == Type::end ? "the program ends" : "found " + printable(token_.text);
    throw SourceFault{
        fmt::format("expected {}, but {}{}", wanted, found, at("'") ? "; strings take double quotes" : ""),
        token_.offset};
  }
  void expect(std::string_view text) {
    if (!accept(text)) unexpected(fmt::format("\"{}\"", text));
  }
  void check_stack() const {
    if (stack_is_low(stack_floor())) refuse_nesting(token_.offset);
  }
  Syntax query_until(std::string_view closer) {
    Syntax result = query();
    expect(closer);
    return result;
  }

  Syntax name() {
    if (token_.type != Type::word || std::ranges::contains(keywords, token_.text))
      unexpected("an expression or name");
    const Token word = take();
    return make(Rule::call, word.offset, word.text);
  }
  Syntax variable() {
    if (token_.type != Type::variable) unexpected("a $variable");
    const Token word = take();
    return make(Rule::variable, word.offset, word.text.substr(1));
  }
  Syntax name_or_variable() { return token_.type == Type::variable ? variable() : name(); }

  Syntax import() {
    const bool included = take().text == "include";
    const Syntax path = string();
    if (path.rule != Rule::string) throw SourceFault{"an import's path must be constant", path.offset};
    Syntax result = make(Rule::import, path.offset, path.text);
    if (!included) expect("as");
    add(result, included ? here(Rule::identity) : name_or_variable());
    add(result, at(";") ? here(Rule::object) : query());
    if (result.parts[1].rule != Rule::object)
      throw SourceFault{"module metadata must be an object", path.offset};
    expect(";");
    return result;
  }

  Syntax definitions() {
    Syntax result = here(Rule::definitions);
    while (accept("def")) {
      Syntax definition = name();
      definition.rule = Rule::definition;
      if (accept("(")) {
        do add(definition, name_or_variable());
        while (accept(";"));
        expect(")");
      }
      expect(":");
      add(definition, query_until(";"));
      add(result, std::move(definition));
    }
    add(result, token_.type == Type::end ? here(Rule::identity) : query());
    return result;
  }

  Syntax query() {
    check_stack();
    Syntax left = branch();
    if (at(",")) {
      left = make(Rule::comma, token_.offset, {}, std::move(left));
      while (accept(",")) add(left, branch());
    }
    if (!at("|")) return left;
    const size_t offset = take().offset;
    return make(Rule::pipe, offset, {}, std::move(left), query());
  }

  Syntax branch() {
    if (at("def")) return definitions();
    if (accept("label")) {
      Syntax label = variable();
      label.rule = Rule::label;
      expect("|");
      add(label, query());
      return label;
    }
    Syntax source = expression();
    if (!at("as")) return source;
    Syntax binding = bound(Rule::binding, std::move(source));
    expect("|");
    add(binding, query());
    return binding;
  }

  Syntax bound(Rule rule, Syntax source) {
    Syntax alternatives = here(Rule::patterns);
    expect("as");
    do add(alternatives, pattern());
    while (accept("?//"));
    const size_t offset = source.offset;
    return make(rule, offset, {}, std::move(source), std::move(alternatives));
  }

  Syntax pattern() {
    check_stack();
    if (!at("[") && !at("{")) return variable();
    Syntax result = here(at("[") ? Rule::array : Rule::object);
    take();
    do {
      if (result.rule == Rule::array) {
        add(result, pattern());
      } else {
        member_pattern(result);
      }
    } while (accept(","));
    expect(result.rule == Rule::array ? "]" : "}");
    return result;
  }

  void member_pattern(Syntax& object) {
    if (token_.type == Type::variable) {
      const Syntax target = variable();
      add(object, make(Rule::string, target.offset, target.text));
      add(object, target);
      if (!at(":")) return;
      add(object, make(Rule::string, target.offset, target.text));
    } else {
      add(object, key());
    }
    expect(":");
    add(object, pattern());
  }

  Level operator_level() const {
    const auto* found = std::ranges::find(operators, token_.text, &decltype(operators)::value_type::first);
    return found == operators.end() ? none : found->second;
  }

  Syntax expression(int lowest = alternative) {
    Syntax left = term();
    for (Level level = operator_level(); level >= lowest; level = operator_level()) {
      const Token sign = take();
      left = make(level == assignment ? Rule::assignment : Rule::binary, sign.offset, sign.text,
                  std::move(left), expression(level == alternative ? level : level + 1));
      if ((level == assignment || level == comparison) && operator_level() == level) {
        throw SourceFault{fmt::format("{} cannot follow {}; add parentheses", token_.text, sign.text),
                          token_.offset};
      }
    }
    return left;
  }

  Syntax term() {
    check_stack();
    Syntax result = primary();
    while (true) {
      const size_t offset = token_.offset;
      if (accept("?")) {
        result = make(Rule::attempt, offset, {}, std::move(result));
      } else if (token_.type == Type::field || at("[") || accept(".")) {
        result = access(std::move(result));
      } else {
        return result;
      }
    }
  }

  Syntax access(Syntax target) {
    Syntax result = make(Rule::index, token_.offset, {}, std::move(target));
    if (token_.type == Type::field) {
      add(result, make(Rule::string, result.offset, take().text.substr(1)));
    } else if (accept("[")) {
      subscript(result);
    } else {
      add(result, string());
    }
    result.optional = accept("?");
    return result;
  }

  void subscript(Syntax& access) {
    if (accept("]")) {
      access.rule = Rule::iterate;
      return;
    }
    const bool open_start = at(":");
    add(access, open_start ? null() : query());
    if (accept(":")) {
      access.rule = Rule::slice;
      add(access, at("]") && !open_start ? null() : query());
    }
    expect("]");
  }

  Syntax primary() {
    const size_t offset = token_.offset;
    if (token_.type == Type::number) return make(Rule::number, offset, take().text);
    if (token_.type == Type::field) return here(Rule::identity);
    if (token_.type == Type::quote || token_.type == Type::format) return string();
    if (token_.type == Type::variable) return reference();
    if (accept(".")) {
      Syntax identity = make(Rule::identity, offset);
      return token_.type == Type::quote ? access(std::move(identity)) : identity;
    }
    if (accept("..")) return make(Rule::builtin_call, offset, "recurse");
    if (accept("-")) return make(Rule::negation, offset, {}, term());
    if (accept("(")) return query_until(")");
    if (accept("["))
      return accept("]") ? make(Rule::array, offset) : make(Rule::array, offset, {}, query_until("]"));
    if (at("{")) return object();
    if (at("if")) return conditional();
    if (at("reduce") || at("foreach")) return fold();
    if (accept("break")) return make(Rule::leave, offset, variable().text);
    if (!accept("try")) return call();
    Syntax attempt = make(Rule::attempt, offset, {}, term());
    if (accept("catch")) add(attempt, term());
    return attempt;
  }

  Syntax call() {
    Syntax result = name();
    if (!accept("(")) {
      if (result.text == "null" || result.text == "true" || result.text == "false")
        result.rule = Rule::builtin_call;
      return result;
    }
    do add(result, query());
    while (accept(";"));
    expect(")");
    return result;
  }

  Syntax reference() {
    Syntax result = variable();
    if (result.text != "__loc__") return result;
    const size_t offset = result.offset;
    const auto line = std::ranges::count(source_.substr(0, offset), '\n') + 1;
    return make(Rule::object, offset, {}, make(Rule::string, offset, "file"),
                make(Rule::string, offset, file_), make(Rule::string, offset, "line"),
                make(Rule::number, offset, std::to_string(line)));
  }

  Syntax conditional() {
    Syntax result = make(Rule::conditional, take().offset);
    add(result, query_until("then"));
    add(result, query());
    if (at("elif")) {
      add(result, conditional());
    } else {
      add(result, accept("else") ? query() : here(Rule::identity));
      expect("end");
    }
    return result;
  }

  Syntax fold() {
    const Rule rule = take().text == "reduce" ? Rule::reduce : Rule::foreach;
    Syntax result = bound(rule, expression());
    expect("(");
    add(result, query_until(";"));
    add(result, query());
    if (rule == Rule::foreach) add(result, accept(";") ? query() : here(Rule::identity));
    expect(")");
    return result;
  }

  Syntax key() {
    if (accept("(")) return query_until(")");
    if (token_.type == Type::quote || token_.type == Type::format) return string();
    if (token_.type != Type::word) unexpected("a key: a name, a string, or an expression in parentheses");
    const Token word = take();
    return make(Rule::string, word.offset, word.text);
  }

  Syntax object() {
    Syntax result = make(Rule::object, take().offset);
    while (!at("}")) {
      member(result);
      if (!accept(",")) break;
    }
    if (!accept("}")) unexpected(R"("," or "}")");
    return result;
  }

  void member(Syntax& object) {
    const Token first = token_;
    Syntax label = first.type == Type::variable ? reference() : key();
    if (first.text == "(" || at(":")) {
      expect(":");
      add(object, std::move(label));
      add(object, member_value());
    } else if (first.type == Type::variable) {
      add(object, make(Rule::string, first.offset, first.text.substr(1)));
      add(object, std::move(label));
    } else {
      add(object, label);
      add(object, make(Rule::index, first.offset, {}, here(Rule::identity), std::move(label)));
    }
  }

  Syntax member_value() {
    Syntax left = expression();
    if (!at("|")) return left;
    const size_t offset = take().offset;
    return make(Rule::pipe, offset, {}, std::move(left), member_value());
  }

  // Also a format that no string follows. The lexer stands just after `token_`, where the string goes on.
  Syntax string() {
    const size_t offset = token_.offset;
    const bool formatted = token_.type == Type::format;
    Syntax result = make(Rule::interpolation, offset, formatted ? take().text : "@text");
    if (token_.type != Type::quote) {
      if (!formatted) unexpected("a string");
      return make(Rule::builtin_call, offset, result.text);
    }
    while (true) {
      const Lexer::StringPart part = lexer_.string_part();
      take();
      if (part.last && result.parts.empty()) return make(Rule::string, offset, part.text);
      if (!part.text.empty()) add(result, make(Rule::string, offset, part.text));
      if (part.last) return result;
      add(result, make(Rule::embedded, offset, {}, query()));
      if (!at(")")) unexpected("\")\"");
    }
  }

  std::string_view source_;
  std::string_view file_;
  Lexer lexer_;
  Token token_;
};

}  // namespace

Syntax parse(std::string_view source, std::string_view file) {
  if (!is_utf8(source)) throw SourceFault{"the program is not UTF-8 text", 0};
  return Parser(source, file).module();
}

}  // namespace weir::jq
