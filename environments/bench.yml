# The peers that weir is timed against.
# DuckDB and jq are in test.yml; psql and valkey-cli come with their servers.
channels: [conda-forge, nodefaults]
dependencies:
  - apache-flink=2.1.0
  - wrk=4.2.0
  - nginx=1.31.1
  - sqlite=3.53.4
  - mongo-tools=100.13.0
  - pyspark=4.1.2
