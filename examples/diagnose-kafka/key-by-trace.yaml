# weir run key-by-trace.yaml
# Keyed by trace id, all the spans of a trace reach the same instance of `weir diagnose`.
from: otlp://${OTLP:-127.0.0.1:4318}
to:
  - url: kafka://${KAFKA:-localhost:9092}/${CALLS:-calls}
    when: $meta.signal == "traces"
    key: .trace_id
  - url: kafka://${KAFKA:-localhost:9092}/${METRICS:-metrics}
    when: $meta.signal == "metrics"
  - url: kafka://${KAFKA:-localhost:9092}/${LOGS:-logs}
    when: $meta.signal == "logs"
