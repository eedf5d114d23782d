# Answers for many products at once, from the converter's copy:
#   curl localhost:8080/products -d '{"ids": ["p1", "p2"]}'
name: bulk-reads
from:
  url: http://127.0.0.1:${PORT:-8080}/products
  reply: true
steps:
  - lookup:
      from: ${REDIS:-redis://localhost:6379}
      key: '[.ids[] | "p:\(.)"]'
      into: .
      cache: false # the copy is the cache
  - rename: {keys: short-keys.json, reverse: true}
