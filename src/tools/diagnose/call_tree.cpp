#include "tools/diagnose/call_tree.hpp"

#include <algorithm>
#include <numeric>

namespace weir::tools::diagnose {
namespace {

// How far `child` sticks out of `parent`. Clocks differ, so this only chooses between candidates.
int64_t overhang_us(const Call& parent, const Call& child) {
  return std::max<int64_t>(parent.start_us - child.start_us, 0) +
         std::max<int64_t>(child.end_us() - parent.end_us(), 0);
}

}  // namespace

void CallTree::build(std::vector<Span>& spans) {
  // Of two that start together, the longer can be the parent.
  std::ranges::sort(spans, [](const Span& a, const Span& b) {
    if (a.call.start_us != b.call.start_us) return a.call.start_us < b.call.start_us;
    return a.call.duration_us != b.call.duration_us ? a.call.duration_us > b.call.duration_us : a < b;
  });
  spans.erase(std::ranges::unique(spans).begin(), spans.end());
  spans_ = spans;
  choose_parents();
  break_cycles();
  link();
}

void CallTree::choose_parents() {
  const auto has_parent = [](const Span& span) {
    return span.ids.parent != 0 || span.call.role != Role::unknown;
  };
  by_id_ = std::ranges::any_of(spans_, has_parent) && spans_.front().ids.span != 0;
  const bool by_address = std::ranges::any_of(spans_, [](const Span& span) { return span.call.peer != 0; });
  keyed_.clear();
  for (Index node = 0; node < size(); ++node)
    keyed_.push_back({by_id_ ? spans_[node].ids.span : by_address ? site(node).address_hash : 0, node});
  std::ranges::sort(keyed_);
  parents_.resize(size());
  for (Index node = 0; node < size(); ++node)
    parents_[node] = by_id_ ? parent_by_id(node) : parent_by_address(node);
}

// Those with this key that start nearest to `node`. Looking at no more keeps a huge trace quick.
std::span<const CallTree::Keyed> CallTree::near(uint64_t key, Index node) const {
  const auto middle = std::ranges::lower_bound(keyed_, Keyed{key, node});
  auto first = middle;
  auto last = middle;
  while (first != keyed_.begin() && first[-1].key == key && middle - first < 32) --first;
  while (last != keyed_.end() && last->key == key && last - middle < 8) ++last;
  return {first, last};
}

CallTree::Index CallTree::parent_by_id(Index node) const {
  const SpanIds& ids = spans_[node].ids;
  // Zipkin's client and server halves share an id. The server half hangs from the client's, and has the
  // children.
  if (call(node).role == Role::server) {
    for (const Keyed& half : near(ids.span, node)) {
      if (call(half.node).role == Role::client) return half.node;
    }
  }
  if (ids.parent == 0 || ids.parent == ids.span) return none;
  const auto misfit = [&](const Keyed& candidate) {
    const Call& parent = call(candidate.node);
    return std::tuple(parent.role == Role::client, site(candidate.node).service != site(node).service,
                      overhang_us(parent, call(node)));
  };
  const std::span<const Keyed> candidates = near(ids.parent, node);
  return candidates.empty() ? none : std::ranges::min_element(candidates, {}, misfit)->node;
}

// The parent is a call that the caller's address was serving. With no addresses, it is one that encloses it.
CallTree::Index CallTree::parent_by_address(Index node) const {
  const Call& child = call(node);
  Index best = none;
  std::tuple<int64_t, bool, uint32_t> least;
  for (const Keyed& candidate : near(child.peer, node)) {
    const Call& parent = call(candidate.node);
    const int64_t overhang = overhang_us(parent, child);
    const bool starts_within = candidate.node < node && child.start_us <= parent.end_us();
    const bool plausible = child.peer == 0 ? starts_within && overhang == 0
                                           : starts_within || parent.duration_us >= child.duration_us;
    const std::tuple misfit(overhang, candidate.node > node, parent.duration_us);
    if (candidate.node == node || !plausible || (best != none && misfit >= least)) continue;
    best = candidate.node;
    least = misfit;
  }
  return best;
}

// Walks up from each node, marking the way. Meeting its own mark, a walk has gone round.
void CallTree::break_cycles() {
  std::vector<Index>& marks = order_;
  marks.assign(size(), none);
  for (Index start = 0; start < size(); ++start) {
    Index node = start;
    for (; node != none && marks[node] == none; node = parents_[node]) marks[node] = start;
    if (node != none && marks[node] == start) parents_[node] = none;
  }
}

void CallTree::link() {
  child_starts_.assign(size() + 2, 0);
  order_.clear();
  for (Index node = 0; node < size(); ++node) {
    if (parents_[node] == none) {
      order_.push_back(node);
    } else {
      ++child_starts_[parents_[node] + 2];
    }
  }
  roots_ = order_.size();
  std::partial_sum(child_starts_.begin(), child_starts_.end(), child_starts_.begin());
  children_.resize(size());
  for (Index node = 0; node < size(); ++node) {
    if (parents_[node] != none) children_[child_starts_[parents_[node] + 1]++] = node;
  }
  callers_.assign(size(), none);
  for (size_t next = 0; next < order_.size(); ++next) {
    const Index node = order_[next];
    for (const Index child : children(node)) {
      callers_[child] = site(child).service == site(node).service ? callers_[node] : node;
      order_.push_back(child);
    }
  }
}

bool CallTree::is_entry(Index node) const {
  const Index above = parent(node);
  if (above == none || !by_id_ || call(node).role == Role::server) return true;
  return site(above).service != site(node).service || site(above).host != site(node).host;
}

bool CallTree::is_client(Index node) const {
  if (call(node).role != Role::unknown) return call(node).role == Role::client;
  return !is_entry(node) && children(node).size() == 1 && is_entry(children(node).front());
}

CallTree::Index CallTree::find(uint64_t span_id) const {
  if (!by_id_ || span_id == 0) return none;
  const std::span<const Keyed> found = near(span_id, 0);
  return found.empty() ? none : found.back().node;
}

}  // namespace weir::tools::diagnose
