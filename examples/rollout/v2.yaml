# The fault: an order may have no discount. Those orders wait as dead letters, and once `// 0` is back,
# `weir dead-letters replay` delivers them.
name: v2
from: channel://v2
steps:
  - map: '{id, total: (.price - .discount)}'
to: totals-v2.jsonl
