# weir diagnose diagnose.yaml
calls: calls.csv
metrics:
  url: pools.jsonl
  map: '{timestamp: .at, host: .node, name: "thread_pool_busy", value: .busy}'
hosts:
  10.0.0.3: stock-1
  10.0.0.4: stock-2
