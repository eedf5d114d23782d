# Keeps a small copy of a product catalog in Redis, moments behind its table:
#   CREATE TABLE products (id text PRIMARY KEY, document jsonb NOT NULL)
name: catalog-converter
from:
  url: ${POSTGRES:-postgres://localhost/shop}
  changes: ${TABLE:-public.products}
  group: v1 # a new name rebuilds the copy
steps:
  - map: |
      .document | select(.stock > 0)
      | {name, brand: .brand.name, category: .category.path[-1], price: ([.variants[].price.sale] | min),
         sizes: [.variants[] | select(.stock > 0) | .size], image: .images[0].url, updatedAt}
  - rename: short-keys.json
to:
  url: ${REDIS:-redis://localhost:6379}
  key: '"p:\($key)"'
test_lane: true
