# Moves customers from v1 to v2 behind a flag. v2 has a fault, which the ramp finds:
#
#   weir run router.yaml v1.yaml v2.yaml &
#   ./send-orders.sh &
#   weir flag ramp ramp.yaml
#   weir flag list order-totals
#   weir dead-letters list
name: router
from: http://${ORDERS:-127.0.0.1:8080}/orders
steps:
  - flag: {name: order-totals, key: .customer, default: old}
to:
  - {url: 'channel://v1', when: $variant != "new"}
  - {url: 'channel://v2', when: $variant == "new"}
