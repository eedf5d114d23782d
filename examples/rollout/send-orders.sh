#!/bin/sh
# Posts 200 orders ten times a second, for about a minute. Every tenth has no discount.
for batch in $(seq 0 599); do
  seq $((batch * 200)) $((batch * 200 + 199)) |
    weir map '{id: ., customer: "c\(. % 997)", price: 20} + if . % 10 > 0 then {discount: 5} else {} end' |
    curl --silent --output /dev/null --data-binary @- "http://${ORDERS:-127.0.0.1:8080}/orders" || exit
  sleep 0.1
done
