# The servers that tests and benchmarks start. Kafka comes from Maven Central instead.
channels: [conda-forge, nodefaults]
dependencies:
  - postgresql=18.6
  - valkey-server=9.1.0
  - mongodb=8.3.7
  - opensearch=3.5.0
  - seaweedfs=4.18
  - prometheus=2.34.0
  # For small instrumented services. Their protobuf cannot share an environment with pyarrow's.
  - opentelemetry-sdk=1.40.0
  - opentelemetry-exporter-otlp-proto-http=1.40.0
