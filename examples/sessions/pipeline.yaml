# Drops repeated clicks, then sums up each user's minute.
name: sessions
from: clicks.jsonl
steps:
  - dedupe: .id
  - window: {key: .user, time: .at, for: 1m}
  - map: '{user: $key, minute: ($window.start / 1000 | todate), pages: map(.page)}'
to: '-'

tests:
  - name: a repeated click counts once
    input:
      - body: {id: 1, user: ada, at: 1000, page: /}
      - body: {id: 1, user: ada, at: 1000, page: /}
    expect:
      - key: ada
        body: {user: ada, minute: '1970-01-01T00:00:00Z', pages: [/]}
