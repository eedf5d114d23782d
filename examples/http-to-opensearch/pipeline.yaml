# Indexes the products that are posted to it, and answers each request once they are in OpenSearch:
#
#   curl -d '{"id": "p1", "name": "Kettle", "stock": 3}' http://127.0.0.1:8080/products
name: products
from: http://${LISTEN:-127.0.0.1:8080}/products
steps:
  - map: '{id, name, available: (.stock > 0)}'
to:
  url: opensearch://${OPENSEARCH:-localhost:9200}/products
  key: .id
