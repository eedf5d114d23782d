#include "tools/diagnose/window_json.hpp"

#include <algorithm>

#include "record/edit.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::tools::diagnose {
namespace {

namespace telemetry = formats::telemetry;

// A window is one flat list, and `transfer` says in which order, for both directions.

class ListWriter {
 public:
  ListWriter(const Catalog& catalog, const Paths& paths) : catalog_(catalog), paths_(paths) {}

  template <class T>
  void number(T value) {
    list_.add(std::is_floating_point_v<T> ? Value::real(static_cast<double>(value))
                                          : Value::integer(static_cast<int64_t>(value)));
  }
  void name(NameId id) { list_.add(Value::string(catalog_.text(id))); }
  void site(SiteId id) {
    const Site& site = catalog_[id];
    for (const NameId part : {site.service, site.method, site.host, site.address}) name(part);
  }
  void path(PathId id) {
    const std::vector<NameId> services = paths_.services(id);
    number(services.size());
    for (const NameId service : services) name(service);
  }
  void texts(const std::vector<std::string>& all) {
    number(all.size());
    for (const std::string& text : all) list_.add(Value::string(text));
  }
  std::string finish() const { return to_json(list_.finish()); }

 private:
  const Catalog& catalog_;
  const Paths& paths_;
  Arena arena_;
  ArrayBuilder list_{arena_};
};

// Past the end it reads zeros and empty texts.
class ListReader {
 public:
  ListReader(std::span<const Value> list, Arena& arena, Catalog& catalog, Paths& paths)
      : rest_(list), arena_(arena), catalog_(catalog), paths_(paths) {}

  template <class T>
  void number(T& value) {
    const Value given = telemetry::number_of(next(), arena_);
    if constexpr (std::is_floating_point_v<T>) {
      value = given.present() ? given.as_double() : 0;
    } else {
      value = static_cast<T>(telemetry::integer_of(given, arena_));
    }
  }
  void name(NameId& id) { id = catalog_.name(text()); }
  void site(SiteId& id) { id = catalog_.site({text(), text(), text(), text()}); }
  void path(PathId& id) {
    for (size_t left = length(); left > 0; --left) id = paths_.extend(id, catalog_.name(text()));
  }
  void texts(std::vector<std::string>& all) {
    for (size_t left = length(); left > 0; --left) all.emplace_back(text());
  }
  size_t length() {
    const size_t stated = telemetry::integer_of(next(), arena_);
    return std::min(stated, rest_.size());
  }

 private:
  Value next() { return rest_.empty() ? Value() : std::exchange(rest_, rest_.subspan(1)).front(); }
  std::string_view text() { return telemetry::text_of(next(), arena_); }

  std::span<const Value> rest_;
  Arena& arena_;
  Catalog& catalog_;
  Paths& paths_;
};

void transfer(auto& list, auto& key, auto& count) {
  list.number(key.symptom);
  list.number(key.doubtful);
  list.site(key.site);
  for (auto* name : {&key.service, &key.host, &key.detail, &count.line}) list.name(*name);
  list.path(key.path);
  for (auto* number : {&count.hits, &count.traces, &count.first_us, &count.last_us}) list.number(*number);
  for (auto* number : {&count.took_ms, &count.usual_ms, &count.surprise}) list.number(*number);
  for (auto* number : {&count.baseline.hits, &count.baseline.trials}) list.number(*number);
  list.texts(count.examples);
}

}  // namespace

std::string window_to_json(const Window& window, const Catalog& catalog, const Paths& paths) {
  ListWriter list(catalog, paths);
  list.number(window.start_us);
  list.number(window.failed_traces);
  list.number(window.calls.size() - std::ranges::count(window.calls, 0));
  for (size_t site = 0; site < window.calls.size(); ++site) {
    if (window.calls[site] == 0) continue;
    list.site(site);
    list.number(window.calls[site]);
  }
  list.number(window.counts.size());
  for (const auto& [key, count] : window.counts) transfer(list, key, count);
  return list.finish();
}

Result<Window> window_from_json(std::string_view json, Catalog& catalog, Paths& paths) {
  Arena arena;
  ListReader list(telemetry::elements_of(WEIR_TRY(parse_json(json, arena)), arena), arena, catalog, paths);
  Window window;
  list.number(window.start_us);
  list.number(window.failed_traces);
  for (size_t left = list.length(); left > 0; --left) {
    SiteId site = 0;
    uint32_t calls = 0;
    list.site(site);
    list.number(calls);
    window.calls.resize(std::max<size_t>(window.calls.size(), site + 1));
    window.calls[site] += calls;
  }
  for (size_t left = list.length(); left > 0; --left) {
    FindingKey key{};
    Count count;
    transfer(list, key, count);
    if (key.symptom > Symptom::logs_read || count.hits <= 0) return bad_record("a count makes no sense");
    window.counts[key].merge(count);
  }
  return window;
}

}  // namespace weir::tools::diagnose
