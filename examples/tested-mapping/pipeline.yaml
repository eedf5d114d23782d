# A mapping kept in a module, two sinks, and tests for both. Try `weir test pipeline.yaml`.
name: tested-mapping
from: orders.jsonl
steps:
  - set:
      key: .id
      variables: {country: .address.country}
  - map: 'import "orders" as orders; orders::summary'
to:
  - {name: home, url: home.jsonl, when: $country == "DE"}
  - {name: abroad, url: abroad.jsonl, when: $country != "DE"}

tests:
  - name: orders go by their country
    input:
      - body: {id: 1, address: {country: DE}, items: [{cents: 250, count: 2}]}
      - body: {id: 2, address: {country: TR}, items: [{cents: 100, count: 1}]}
    expect:
      - {sink: home, key: '1', body: {id: 1, cents: 500}}
      - {sink: abroad, key: '2', body: {id: 2, cents: 100}}

  - name: an empty order is rejected
    input:
      - body: {id: 3, address: {country: DE}, items: []}
    expect: []
    dead_letters:
      - {component: map, reason: has no items}
