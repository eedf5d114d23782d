# Summarises the products that are in stock. Run it on several machines, and they share the partitions.
name: product-summary
from: kafka://${KAFKA:-localhost:9092}/products
steps:
  - filter: .stock > 0
  - map: '{id, name, price: ([.variants[].price] | min)}'
to:
  url: kafka://${KAFKA:-localhost:9092}/summaries
  key: .id
  compression: lz4
