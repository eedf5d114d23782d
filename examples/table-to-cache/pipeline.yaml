# Fills a cache from a table: one key for each product in stock, which expires after a day.
name: table-to-cache
from:
  url: ${DATABASE:-postgres://localhost/shop}
  table: products
steps:
  - filter: .stock > 0
  - map: '{n: .name, p: .price}'
to:
  url: ${CACHE:-redis://localhost:6379}
  key: '"p:\($key)"'
  ttl: 1d
