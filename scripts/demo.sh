#!/usr/bin/env bash
# Runs the first example in a folder of its own, and shows each command with its real result.
set -euo pipefail

PATH=$(dirname "${1:?the weir program}"):$PATH
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cp "$(dirname "$0")"/../examples/first-pipeline/*.* "$folder"
cd "$folder"
export WEIR_STATE=state.db

# show COMMENT COMMAND [EXIT STATUS]
show() {
  local status=0
  printf '\n# %s\n$ %s\n' "$1" "$2"
  bash -o pipefail -c "$2" 2>&1 || status=$?
  [[ $status -eq ${3:-0} ]] || {
    echo "the demo failed: that command exited with $status" >&2
    exit 1
  }
}

show 'A pipeline is a source, steps in jq, and a sink.' 'cat pipeline.yaml'
show 'One of the four products has no variants, so the run exits with 3.' 'weir run pipeline.yaml' 3
show 'Long ids and prices keep their digits.' 'cat summaries.jsonl'
show 'The rejected record is kept, with its place and the reason.' \
  "weir dead-letters list | weir map '{component, position, reason}'"
show 'Mend the mapping, and replay the record from the step that refused it.' \
  "sed -i 's/variants\\[]/&?/' pipeline.yaml && weir dead-letters replay && cat summaries.jsonl"
