# weir mirror plan.yaml
#
# The rewrite forgot that shipping is free from exactly 50, and the run says so. It does not report the
# timestamps and invoice numbers, which differ between two runs of the old version too.
events: orders.jsonl
filter: .type == "paid"
primary: {pipeline: v1.yaml}
candidate: {pipeline: v2.yaml}
rules:
  - {path: .skus, unordered: true}
  - {path: .total, tolerance: 0.001}
