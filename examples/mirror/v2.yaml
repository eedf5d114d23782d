from: orders.jsonl
steps:
  - map: '{id, total: (.items | map(.price * .quantity) | sort | add), skus: ([.items[].sku] | sort)}'
  - map: '. + {shipping: (if .total > 50 then 0 else 4.9 end), invoice: uuid, at: now}'
to: '-'
