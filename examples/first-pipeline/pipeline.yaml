name: product-summary
from: products.jsonl
steps:
  - filter: .stock > 0
  - map: '{i: .id, n: .name, p: ([.variants[].price.sale] | min)}'
to: summaries.jsonl
