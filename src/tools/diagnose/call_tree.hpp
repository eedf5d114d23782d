#pragma once

#include <span>
#include <vector>

#include "tools/diagnose/catalog.hpp"

namespace weir::tools::diagnose {

/// The spans of one trace as a forest. Whatever their ids and times say, each has at most one parent and
/// none is its own ancestor. One tree is built over and over, so that its memory is reused.
class CallTree {
 public:
  using Index = uint32_t;
  static constexpr Index none = UINT32_MAX;

  explicit CallTree(const Catalog& catalog) : catalog_(catalog) {}

  /// Sorts `spans` by their start, and removes those that came twice. They must outlive the tree's use.
  void build(std::vector<Span>& spans);

  Index size() const { return spans_.size(); }
  const Call& call(Index node) const { return spans_[node].call; }
  const Site& site(Index node) const { return catalog_[call(node).site]; }
  Index parent(Index node) const { return parents_[node]; }
  /// In the order of their start.
  std::span<const Index> children(Index node) const {
    return std::span(children_).subspan(child_starts_[node], child_starts_[node + 1] - child_starts_[node]);
  }
  std::span<const Index> roots() const { return std::span(order_).first(roots_); }
  /// Every node, each after its parent.
  std::span<const Index> top_down() const { return order_; }

  /// Whether a request entered its service or host at this node.
  bool is_entry(Index node) const;
  /// Whether the node is the caller's side of a call, and so does no work of its own.
  bool is_client(Index node) const;
  /// The nearest ancestor in another service, or none.
  Index caller(Index node) const { return callers_[node]; }
  /// The span with this id, or none.
  Index find(uint64_t span_id) const;

 private:
  struct Keyed {
    uint64_t key;
    Index node;
    auto operator<=>(const Keyed&) const = default;
  };

  void choose_parents();
  std::span<const Keyed> near(uint64_t key, Index node) const;
  Index parent_by_id(Index node) const;
  Index parent_by_address(Index node) const;
  void break_cycles();
  void link();

  const Catalog& catalog_;
  std::span<const Span> spans_;
  bool by_id_ = false;
  std::vector<Keyed> keyed_;  // by span id, or else by the server's address
  std::vector<Index> parents_;
  std::vector<Index> callers_;
  std::vector<Index> child_starts_;
  std::vector<Index> children_;
  std::vector<Index> order_;
  size_t roots_ = 0;
};

}  // namespace weir::tools::diagnose
