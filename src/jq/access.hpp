#pragma once

#include "jq/node.hpp"

// Reading and changing values by key and by path. A key is a string, a number, or {start, end} for a slice.

namespace weir::jq {

/// `.[key]`
Value index(Run& run, Value container, Value key);
/// `.[from:to]`
Value slice(Run& run, Value container, Value from, Value to);
Value slice_key(Run& run, Value from, Value to);
/// Where `part` starts within `array`.
Value indices_in_array(Run& run, Value array, Value part);
Value refuse_iteration(Run& run, Value value);
Value refuse_key(Run& run, Value key);

/// A small container is copied for each edit, until a run has used so much memory that it is probably
/// editing the same one over and over, as a long `reduce` does.
bool edits_in_place(Run& run, Value container);
Value with_field(Run& run, Value object, Value key, Value value);

/// Applies `change` to `.[key]`. Returns the new container, `untouched` or `raised`.
Value edit_at(Run& run, Value container, Value key, Change change);
/// The same for each of `.[]`, of an array or object.
Value edit_children(Run& run, Value container, Change change);
Value edit_path(Run& run, Value root, std::span<const Value> path, Change change);

/// The path itself, or an error if it is not one.
Value checked_path(Run& run, Value path);
Value get_path(Run& run, Value root, Value path);
/// Deletes all at once, so that one deletion does not move what another names.
Value delete_paths(Run& run, Value root, Value paths);

/// The place's path as an array. It is an error if it has none.
Value path_of(Run& run, Place place);
/// Emits `path(expression)`.
bool each_path(const Node& expression, Run& run, Value input, Env env, Emit<Value> emit);

}  // namespace weir::jq
