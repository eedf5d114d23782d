name: v1
from: channel://v1
steps:
  - map: '{id, total: (.price - (.discount // 0))}'
to: totals-v1.jsonl
