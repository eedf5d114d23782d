# Orders with the header `load-test-id: RUN` go to paid_test/RUN/, while `weir lane open RUN` admits them.
from: http://127.0.0.1:${PORT:-8080}/orders
steps:
  - filter: .status == "paid"
to: paid.jsonl
test_lane: true
