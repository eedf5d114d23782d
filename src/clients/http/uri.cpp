#include "clients/http/uri.hpp"

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/pchars.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url.hpp>

#include "base/text.hpp"

namespace weir::http {

namespace urls = boost::urls;

std::string percent_encode(std::string_view text) { return urls::encode(text, urls::unreserved_chars); }

Result<std::string> path_segment(std::string_view text) {
  if (text.empty() || text == "." || text == "..")
    return bad_record("\"{}\" cannot be a segment of a URL's path", text);
  return percent_encode(text);
}

std::string target_of(std::string_view url) {
  url = url.substr(0, url.find('#'));
  const std::string_view rest = url.substr(std::min(url.size(), url.find_first_of("/?", url.find("//") + 2)));
  constexpr auto allowed = urls::pchars + urls::grammar::lut_chars("/?");
  std::vector<std::string> between_escapes;
  for (const std::string_view part : split(rest, '%')) between_escapes.push_back(urls::encode(part, allowed));
  return (rest.starts_with('/') ? "" : "/") + join(between_escapes, "%");
}

std::optional<std::string> resolve_location(std::string_view base, std::string_view location) {
  const auto from = urls::parse_uri(base);
  const auto reference = urls::parse_uri_reference(location);
  urls::url result;
  if (!from || !reference || !urls::resolve(*from, *reference, result)) return std::nullopt;
  return std::string(result.buffer());
}

std::vector<std::pair<std::string, std::string>> decode_query(std::string_view query) {
  std::string spaced(query);
  std::ranges::replace(spaced, '+', ' ');
  std::vector<std::pair<std::string, std::string>> parameters;
  for (const std::string_view parameter : split(spaced, '&')) {
    if (parameter.empty()) continue;
    const size_t equals = std::min(parameter.size(), parameter.find('='));
    parameters.emplace_back(percent_decode(parameter.substr(0, equals)),
                            percent_decode(parameter.substr(std::min(parameter.size(), equals + 1))));
  }
  return parameters;
}

}  // namespace weir::http
