#include "tools/diagnose/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <set>

#include "base/text.hpp"
#include "base/time_text.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"

namespace weir::tools::diagnose {
namespace {

std::string time_text(int64_t us) { return format_time(Timestamp::from_units(us / 1000, 1000)); }

// The traces of all causes, through each service and from one to another.
struct Graph {
  explicit Graph(const Diagnosis& diagnosis) {
    for (const Cause& cause : diagnosis.causes) {
      for (const auto& [path, traces] : cause.paths) {
        for (const std::string& service : std::set(path.begin(), path.end())) nodes[service] += traces;
        for (size_t i = 1; i < path.size(); ++i) edges[{path[i - 1], path[i]}] += traces;
      }
    }
  }

  std::map<std::string, int64_t> nodes;
  std::map<std::pair<std::string, std::string>, int64_t> edges;
};

// Those that most of its traces took.
auto main_paths(const Cause& cause) {
  constexpr size_t most_paths = 5;
  std::vector<std::pair<std::vector<std::string>, int64_t>> paths(cause.paths.begin(), cause.paths.end());
  std::ranges::stable_sort(paths, std::greater(), [](const auto& path) { return path.second; });
  paths.resize(std::min(paths.size(), most_paths));
  return paths;
}

class JsonReport {
 public:
  std::string of(const Diagnosis& diagnosis, const std::optional<IncidentLabel>& incident) {
    ObjectBuilder report(arena_);
    if (incident) {
      report.set("id", text(incident->id));
      report.set("name", text(incident->name));
      report.set("state", text(incident->open ? "open" : "closed"));
      report.set("since", text(time_text(incident->since_us)));
      report.set("until", text(time_text(incident->until_us)));
    }
    report.set("calls", Value::integer(diagnosis.calls));
    report.set("failed_traces", Value::integer(diagnosis.failed_traces));
    report.set("causes", list(diagnosis.causes, [&](const Cause& each) { return cause(each); }));
    report.set("retried", list(diagnosis.retried, [&](const Retried& each) {
                 return object({{"service", text(each.service)},
                                {"host", host(each.host)},
                                {"calls", Value::integer(each.calls)}});
               }));
    report.set("graph", graph(Graph(diagnosis)));
    report.set("baseline", object({{"calls", Value::integer(diagnosis.baseline_calls)},
                                   {"failed_traces", Value::integer(diagnosis.baseline_failed_traces)}}));
    report.set("horizon", object({{"seconds", Value::real(diagnosis.horizon_seconds)},
                                  {"shortened", Value::boolean(diagnosis.horizon_shortened)}}));
    return to_json(report.finish());
  }

 private:
  Value text(std::string_view content) { return Value::string_or_bytes(arena_.copy(content)); }
  Value host(std::string_view name) { return name.empty() ? Value::null() : text(name); }

  Value object(std::initializer_list<std::pair<std::string_view, Value>> members) {
    ObjectBuilder builder(arena_);
    for (const auto& [name, value] : members) builder.set(name, value);
    return builder.finish();
  }

  Value list(const auto& items, auto convert) {
    ArrayBuilder builder(arena_);
    for (const auto& item : items) builder.add(convert(item));
    return builder.finish();
  }

  Value cause(const Cause& cause) {
    const auto as_text = [&](const std::string& item) { return text(item); };
    const auto path = [&](const auto& each) {
      return object({{"services", list(each.first, as_text)}, {"traces", Value::integer(each.second)}});
    };
    return object(
        {{"service", text(cause.service)},
         {"host", host(cause.host)},
         {"kind", text(cause.kind)},
         {"score", Value::real(std::round(cause.score * 10) / 10)},
         {"tentative", Value::boolean(cause.is_tentative())},
         {"traces", Value::integer(cause.traces)},
         {"since", text(time_text(cause.first_us))},
         {"until", text(time_text(cause.last_us))},
         {"evidence", list(cause.evidence, as_text)},
         {"examples", list(cause.examples, as_text)},
         {"example_traces", list(cause.example_traces, [&](const auto& each) { return trace(each); })},
         {"paths", list(main_paths(cause), path)},
         {"metrics", list(cause.metrics, [&](const MetricCurve& each) { return curve(each); })}});
  }

  Value trace(const ExampleTrace& trace) {
    const auto call = [&](const ExampleTrace::Step& each) {
      return object({{"service", text(each.service)},
                     {"host", host(each.host)},
                     {"method", text(each.method)},
                     {"depth", Value::integer(each.depth)},
                     {"start_us", Value::integer(each.start_us)},
                     {"duration_us", Value::integer(each.duration_us)},
                     {"failed", Value::boolean(each.failed)},
                     {"code", text(each.code)}});
    };
    return object({{"id", text(trace.id)},
                   {"all_calls", Value::integer(trace.all_calls)},
                   {"calls", list(trace.calls, call)}});
  }

  Value curve(const MetricCurve& curve) {
    const auto point = [&](const auto& each) {
      return list(std::array{Value::integer(each.first / 1000), Value::real(each.second)}, std::identity());
    };
    return object({{"name", text(curve.name)},
                   {"per_second", Value::boolean(curve.per_second)},
                   {"usual", curve.usual ? Value::real(*curve.usual) : Value::null()},
                   {"points", list(curve.points, point)}});
  }

  Value graph(const Graph& graph) {
    const auto node = [&](const auto& each) {
      return object({{"service", text(each.first)}, {"traces", Value::integer(each.second)}});
    };
    const auto edge = [&](const auto& each) {
      return object({{"from", text(each.first.first)},
                     {"to", text(each.first.second)},
                     {"traces", Value::integer(each.second)}});
    };
    return object({{"nodes", list(graph.nodes, node)}, {"edges", list(graph.edges, edge)}});
  }

  Arena arena_;
};

std::string headline(const Cause& cause) {
  const bool has_host = !cause.host.empty() && cause.host != cause.service;
  return printable(fmt::format("{} in {}{}{}", cause.kind, cause.service, has_host ? " on " : "",
                               has_host ? cause.host : ""));
}

// The chains of services that lead to the causes, merged from the outermost on.
struct Branch {
  std::string label;
  int64_t traces = 0;
  std::vector<Branch> children;

  Branch& child(const std::string& name, int64_t more_traces) {
    const auto found = std::ranges::find(children, name, &Branch::label);
    Branch& branch = found != children.end() ? *found : children.emplace_back(name);
    branch.traces += more_traces;
    return branch;
  }

  void draw(const std::string& indent, bool top, std::string& out) {
    constexpr size_t most_shown = 3;
    std::ranges::stable_sort(children, std::greater(), &Branch::traces);
    const size_t shown = std::min(children.size(), most_shown);
    for (size_t i = 0; i < shown; ++i) {
      const bool last = i + 1 == children.size();
      out += fmt::format("{}{}{} ({})\n", indent,
                         top    ? ""
                         : last ? "└─ "
                                : "├─ ",
                         children[i].label, children[i].traces);
      children[i].draw(top ? "" : indent + (last ? "   " : "│  "), false, out);
    }
    if (shown < children.size())
      out += fmt::format("{}{}{} more\n", indent, top ? "" : "└─ ", children.size() - shown);
  }
};

std::string tree_of(const std::vector<Cause>& causes) {
  Branch root;
  for (const auto& [index, cause] : std::views::enumerate(causes)) {
    for (const auto& [path, traces] : cause.paths) {
      Branch* branch = &root;
      for (const std::string& service : path) branch = &branch->child(printable(service), traces);
      branch->child(fmt::format("[{}] {}", index + 1, headline(cause)), traces);
    }
  }
  std::string out;
  root.draw("", true, out);
  return out;
}

std::string dot_string(std::string_view label) {
  std::string out = "\"";
  for (const char c : printable(label)) {
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  return out + '"';
}

}  // namespace

std::string as_json(const Diagnosis& diagnosis, const std::optional<IncidentLabel>& incident) {
  return JsonReport().of(diagnosis, incident);
}

std::string as_tree(const Diagnosis& diagnosis, const std::optional<IncidentLabel>& incident) {
  std::string out = fmt::format("{}, {}", counted(diagnosis.calls, "call"),
                                counted(diagnosis.failed_traces, "failed trace"));
  if (diagnosis.baseline_calls > 0)
    out += fmt::format("; the baseline has {}", counted(diagnosis.baseline_calls, "call"));
  out += '\n';
  if (incident) {
    out += fmt::format("incident {} ({}), from {} to {}\n", incident->id, incident->open ? "open" : "closed",
                       time_text(incident->since_us), time_text(incident->until_us));
  }
  if (diagnosis.horizon_shortened) {
    out +=
        fmt::format("the memory budget shortened the horizon to {:.1f}s, so some traces may be incomplete\n",
                    diagnosis.horizon_seconds);
  }
  out += diagnosis.causes.empty() ? "no cause found\n" : "\n" + tree_of(diagnosis.causes);
  for (const auto& [index, cause] : std::views::enumerate(diagnosis.causes)) {
    out += fmt::format("\n[{}] {}: {}{}\n", index + 1, headline(cause), counted(cause.traces, "trace"),
                       cause.is_tentative() ? " (tentative: this may be a passing oddity)" : "");
    for (const std::string& line : cause.evidence) out += fmt::format("    {}\n", printable(line));
    out += fmt::format("    for example {}\n", printable(join(cause.examples, ", ")));
  }
  for (const Retried& retried : diagnosis.retried) {
    out += printable(
        fmt::format("not a cause: {} to {} failed and succeeded on a retry", counted(retried.calls, "call"),
                    retried.host.empty() ? retried.service : retried.service + " on " + retried.host));
    out += '\n';
  }
  return out;
}

std::string as_graphviz(const Diagnosis& diagnosis) {
  const Graph graph(diagnosis);
  std::string out = "digraph causes {\n  rankdir=LR;\n  node [shape=box];\n";
  for (const auto& [service, traces] : graph.nodes)
    out += fmt::format("  {} [label={}];\n", dot_string(service),
                       dot_string(fmt::format("{} ({})", service, traces)));
  for (const auto& [ends, traces] : graph.edges)
    out += fmt::format("  {} -> {} [label={}];\n", dot_string(ends.first), dot_string(ends.second), traces);
  for (const auto& [index, cause] : std::views::enumerate(diagnosis.causes)) {
    const std::string leaf = dot_string(fmt::format("[{}] {}", index + 1, headline(cause)));
    out += fmt::format("  {} [shape=ellipse, color=red, tooltip={}];\n", leaf,
                       dot_string(join(cause.evidence, "; ")));
    out += fmt::format("  {} -> {} [label={}, color=red];\n", dot_string(cause.service), leaf, cause.traces);
  }
  return out + "}\n";
}

}  // namespace weir::tools::diagnose
