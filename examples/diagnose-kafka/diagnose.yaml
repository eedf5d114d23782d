# weir diagnose diagnose.yaml --state postgres://...
# Run as many as you like on one state store. They share the calls, and each reads all metrics and logs.
name: shop
calls: kafka://${KAFKA:-localhost:9092}/${CALLS:-calls}
metrics:
  url: kafka://${KAFKA:-localhost:9092}/${METRICS:-metrics}
  start: 30m
logs:
  url: kafka://${KAFKA:-localhost:9092}/${LOGS:-logs}
  start: 1m
to: ${WEBHOOK:-http://localhost:9000/alerts}
