# The test runner, and the independent readers that check weir.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13
  - pytest=9.1.1
  - pyyaml=6.0.3
  - jq=1.8.2
  - duckdb-cli=1.5.1
  - python-confluent-kafka=2.14.0
  - openjdk=21.0.10
  - maven=3.9.16
  - zstd=1.5.7
  - psycopg=3.2.3
  - redis-py=7.4.0
  - pymongo=4.17.0
  - boto3=1.43.107
  - pyarrow=25.0.0
  - cryptography=50.0.2
  - jsonschema=4.26.0
  - prometheus_client=0.26.0
  - playwright-python=1.58.0
  - playwright=1.58.2
  - zsh=5.9
  - fish=4.6.0
