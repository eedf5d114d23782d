# Start this with `weir run pipeline.yaml`, and then `weir load sale-day.yaml` beside it.
name: product-summary
from: 'http://${SHOP:-127.0.0.1:8080}/events'
steps:
  - filter: .stock > 0
  - map: '{i: .id, n: .name}'
to: summaries.jsonl
test_lane: true
