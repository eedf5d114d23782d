#include "connectors/twins/naming.hpp"

#include "base/text.hpp"

namespace weir::connectors {
namespace {

bool is_url(std::string_view text) { return text.contains("://") || text.starts_with("sqlite:"); }

}  // namespace

void declare_twin(config::Options& options, config::EndpointSpec& spec) {
  options.add("twin", spec.named_twin,
              "What stands in for this address in a test lane: a name or URL that exists already, `header` "
              "for an HTTP service that honours `load-test-id`, or `none`. By default weir makes one whose "
              "name ends in `_test`; HTTP has none.");
}

Result<std::optional<config::Url>> twin_url(const config::EndpointSpec& spec) {
  if (spec.named_twin == header_twin && !spec.url.scheme.starts_with("http"))
    return spec.url.node.error("twin: header is only for HTTP; name the twin, or write twin: none");
  if (!is_url(spec.named_twin)) return std::nullopt;
  config::Node node = spec.url.node;
  node.text = spec.named_twin;
  config::Url url = WEIR_TRY(config::Url::parse(node));
  if (!url.scheme.starts_with(spec.url.scheme) && !spec.url.scheme.starts_with(url.scheme))
    return node.error("the twin {} is not of the same kind as {}", url.shown, spec.url.shown);
  return url;
}

std::string twin_name(const config::EndpointSpec& spec, std::string_view production) {
  if (!spec.named_twin.empty() && !is_url(spec.named_twin)) return spec.named_twin;
  return fmt::format("{}{}", production, twin_suffix);
}

void rename_path(config::Url& twin, const config::EndpointSpec& spec) {
  if (is_url(spec.named_twin)) return;
  std::string_view path = spec.url.path;
  if (path.starts_with('/')) path.remove_prefix(1);
  if (path.ends_with('/')) path.remove_suffix(1);
  std::vector<std::string> names;
  for (const std::string_view name : split(path, ',')) names.push_back(twin_name(spec, name));
  twin.path = "/" + (spec.named_twin.empty() ? join(names, ",") : spec.named_twin);
  twin.shown = fmt::format("{}://{}{}", twin.scheme, twin.hosts, twin.path);
}

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return word + "'";
}

}  // namespace weir::connectors
