#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "clients/http/server.hpp"
#include "record/value.hpp"
#include "verdict/figures.hpp"

// What the parts of the console's API have in common. console/openapi.yaml describes the whole.

namespace weir::server {

using verdict::Figures;

/// What a route is asked. All its text is UTF-8 without NUL.
class Request {
 public:
  /// `name` is the segment of the path in the place of the route's `*`.
  static Result<Request> read(const http::Incoming& incoming, std::string_view name);

  std::string name;

  /// A parameter of the query, or a member of the body. Empty if there is none.
  std::string text(const std::string& parameter) const;
  /// The same as a whole number from 0 on. 0 if there is none.
  Result<int64_t> number(const std::string& parameter) const;

 private:
  std::map<std::string, std::string> parameters_;
};

/// A `config` error is answered with 400, an `unavailable` one with 503, and any other with 500.
using Answer = Result<http::Reply>;

struct Route {
  std::string_view method;
  std::string_view path;  ///< One segment may be `*`.
  /// Called on a thread of its own, so it may block.
  std::function<Answer(const Request&)> answer;
  bool urgent = false;  ///< Never refused because too many other requests are under way.
};

using Routes = std::vector<Route>;

/// The length of a page in every list that has pages.
inline constexpr int64_t page_size = 50;

inline http::Reply ok(const Figures& document, int status = 200) {
  return {.status = status, .body = document.json()};
}

/// `there is no flag "x"`.
http::Reply not_found(std::string_view what, std::string_view name);

/// Of JSON documents.
std::string json_list(std::span<const std::string> documents);

/// Those of `names` that the object has.
Figures members_of(Value object, std::initializer_list<std::string_view> names, Arena& arena);

/// An event's text, cut to what a page can show.
std::string shortened(std::string_view text);

}  // namespace weir::server
