# Addresses are production's. The outputs go to summaries_test/RUN/, and summaries.jsonl is not touched.
name: sale-day
send:
  - to: {url: 'http://${SHOP:-127.0.0.1:8080}/events', twin: header}
    events: sample.jsonl
    map: .id = "test-\($seq)"
    stages: [{rate: 300, for: 1s}, {ramp_to: 900, for: 1s}]
watch:
  - {from: summaries.jsonl, expect: 'if .stock > 0 then 1 else 0 end'}
thresholds: {p99: 10s, lost: 0}
guard: {pipeline: product-summary, p99: 2s, errors: 1%}
