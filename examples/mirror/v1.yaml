from: orders.jsonl
steps:
  - map: |
      (reduce .items[] as $item (0; . + $item.price * $item.quantity)) as $total
      | {id, total: $total, shipping: (if $total >= 50 then 0 else 4.9 end),
         skus: [.items[].sku], invoice: uuid, at: now}
to: '-'
