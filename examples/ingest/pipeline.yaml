# Ingests the files that customers drop into inbox/. Add `watch: true` to keep going, or read
# s3://bucket/inbox/ or sqs://notifications instead.
name: ingest
from: {url: inbox/, archive: lake/bronze/, reports: status/}
steps:
  # Or a table: {url: 'postgres://localhost/app', table: integrations, ...}, or a MongoDB collection.
  - lookup:
      from: {url: integrations.jsonl, index: .environmentId}
      key: .environmentId?
      as: integration
  - validate:
      columns: {environmentId: string, key: string, timestamp: int64, value: 'double?'}
      rules:
        - code: INVALID_ENVIRONMENT_ID
          check: .environmentId | test("^[0-9a-f]{8}$")
          explanation: An environment's id is eight hexadecimal digits.
        - code: INVALID_TIMESTAMP
          check: .timestamp > 1e12 and .timestamp < 1e13
          explanation: A timestamp is in milliseconds since 1970.
        - code: INTEGRATION_CONFIG_NOT_FOUND
          check: $integration.enabled
          explanation: No integration is switched on for this environment.
to:
  - {url: lake/silver/valid=true/, format: parquet}
  - url: lake/events/
    format: parquet
    path: '"day=\(.timestamp / 1000 | floor | todate[:10])/"'
dead_letters: {url: lake/silver/valid=false/, format: parquet}
