# The servers that tests and benchmarks start. Kafka comes from Maven Central instead.
channels: [conda-forge, nodefaults]
dependencies:
  - postgresql=18.6
  - valkey-server=9.1.0
  - mongodb=8.3.7
  - opensearch=3.5.0
  - seaweedfs=4.18
  - prometheus=2.34.0
  # An emulator of SQS, SNS, STS and the notifications of S3.
  - moto=5.1.22
  - flask=3.1.3
  - flask-cors=6.0.2
  # For small instrumented services. Their protobuf cannot share an environment with pyarrow's.
  - opentelemetry-sdk=1.40.0
  - opentelemetry-exporter-otlp-proto-http=1.40.0
