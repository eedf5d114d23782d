# The peers that weir is timed against. DuckDB, jq and the stores' own tools are in test.yml.
channels: [conda-forge, nodefaults]
dependencies:
  - apache-flink=2.1.0
  - wrk=4.2.0
  - nginx=1.31.1
