#include "tools/demo/shop.hpp"

#include <array>

#include "base/write_file.hpp"

namespace weir::tools::demo {
namespace {

struct File {
  std::string_view name;
  std::string_view text;  // after its first line end
};

constexpr std::array files = std::to_array<File>({
    {"baskets.yaml", R"file(
from: orders.jsonl
steps:
  - filter: .status == "paid"
  - map: '{id, skus: [.items[].sku], euros: (.items | map(.cents * .quantity) | add / 100)}'
to: baskets.jsonl
)file"},
    {"shop.yaml", R"file(
from: http://127.0.0.1:PORT/orders
steps:
  - flag: {name: new-totals, key: .customer, default: old}
to:
  - {url: 'channel://v1', when: $variant == "old"}
  - {url: 'channel://v2', when: $variant == "new"}
test_lane: true
)file"},
    {"v1.yaml", R"file(
from: channel://v1
steps:
  - map: |
      (reduce .items[] as $item (0; . + $item.cents * $item.quantity)) as $goods
      | {id, goods: ($goods - (.discount // 0)), invoice: uuid,
         shipping: (if $goods >= 5000 then 0 else 490 end)}
to: totals/v1.jsonl
test_lane: true
)file"},
    {"v2.yaml", R"file(
from: channel://v2
steps:
  - map: |
      (.items | map(.cents * .quantity) | add) as $goods
      | {id, goods: ($goods - .discount), invoice: uuid,
         shipping: (if $goods > 5000 then 0 else 490 end)}
to: totals/v2.jsonl
test_lane: true
)file"},
    {"customers.yaml", R"file(
# Live traffic. Unlike yesterday's, some of today's orders have no discount.
from: {url: '-', follow: true}
steps:
  - map: '.id += 1000000 | if .id % 8 == 0 then del(.discount) end'
to: {url: 'http://127.0.0.1:PORT/orders', rate: 200}
)file"},
    {"sale-day.yaml", R"file(
send:
  - to: {url: 'http://127.0.0.1:PORT/orders', twin: header}
    events: orders.jsonl
    map: .id = "test-\($seq)"
    stages: [{rate: 500, for: 2s}, {ramp_to: 3500, for: 3s}]
watch: [{from: totals/v1.jsonl}]
thresholds: {p99: 1s, lost: 0}
)file"},
    {"soak.yaml", R"file(
send:
  - to: {url: 'http://127.0.0.1:PORT/orders', twin: header}
    events: orders.jsonl
    map: .id = "test-\($seq)"
    stages: [{rate: 2000, for: 10m}]
watch: [{from: totals/v1.jsonl}]
thresholds: {p99: 1s, lost: 0}
)file"},
    {"rewrite.yaml", R"file(
events: orders.jsonl
primary: {pipeline: v1.yaml}
candidate: {pipeline: v2.yaml}
)file"},
    {"ramp.yaml", R"file(
flag: new-totals
old: {pipeline: v1}
new: {pipeline: v2}
stages: [{percent: 20, for: 1m}, {percent: 100, for: 1m}]
limits: {errors: 1%}
)file"},
    {"ingest.yaml", R"file(
from: {url: inbox/, archive: lake/bronze/, reports: status/}
steps:
  - validate:
      columns: {sku: string, cents: int64, stock: int64}
      rules: [{code: NEGATIVE_STOCK, check: .stock >= 0, explanation: stock is a count}]
to: {url: lake/stock/, format: parquet}
)file"},
    {"inbox/supplier.csv", R"file(
sku;cents;stock
tea;450;120
jam;five euros;80
mug;1250;-3
towel;;25
kettle;3900;14
)file"},
    {"diagnose.yaml", R"file(
name: checkout
calls: calls.jsonl
metrics: pools.jsonl
hosts: {10.0.4.1: stock-1, 10.0.4.2: stock-2, 10.0.4.3: stock-3}
)file"},
    {"generators/orders.jq", R"file(
def pick($choices; $what): random("\(.)/\($what)") * $choices | floor;
[["tea", 450], ["jam", 500], ["mug", 1250], ["towel", 1890], ["kettle", 3900]] as $goods
| range(1; 50001)
| {id: ., customer: "c\(pick(2000; "customer"))", discount: 0,
   status: (if pick(10; "status") == 0 then "open" else "paid" end),
   items: [range(pick(3; "items") + 1) as $n | $goods[pick(5; "sku \($n)")] as [$sku, $cents]
           | {$sku, $cents, quantity: (pick(2; "quantity \($n)") + 1)}]}
)file"},
    {"generators/calls.jq", R"file(
# Five minutes of checkouts. In the last two, the second host of stock fails most of its calls.
(now * 1000 | floor - 300000) as $start
| range(3000) as $n | ($n % 3 + 1) as $host
| (if $host == 2 and $n >= 1800 and random($n) < 0.6 then 503 else 200 end) as $outcome
| def call($service; $method; $from; $to; $after; $ms; $code):
    {trace_id: "t\($n)", timestamp: ($start + $n * 100 + $after), $service, $method, $code,
     client_ip: "10.0.\($from)", server_ip: "10.0.\($to)",
     duration_ms: ($ms + (random("\($n)/\($service)") * 3 | floor))};
  call("catalog"; "prices"; "1.1"; "2.1"; 2; 5; 200),
  call("stock"; "reserve"; "3.1"; "4.\($host)"; 14; 12; $outcome),
  (select($outcome == 200) | call("payments"; "charge"; "3.1"; "5.1"; 32; 20; 200)),
  call("orders"; "create"; "1.1"; "3.1"; 12; 48; $outcome),
  call("web"; "checkout"; "0.1"; "1.1"; 0; 66; $outcome)
)file"},
    {"generators/pools.jq", R"file(
(now * 1000 | floor - 300000) as $start
| range(60) as $n | range(1; 4) as $host
| {timestamp: ($start + $n * 5000), host: "stock-\($host)", name: "thread_pool_busy",
   value: (if $host == 2 and $n >= 36 then 200 else 10 + (random("\($n)/\($host)") * 8 | floor) end)}
)file"},
});

}  // namespace

Status write_shop(const std::filesystem::path& folder, uint16_t port) {
  constexpr std::string_view placeholder = "PORT";
  for (const File& file : files) {
    std::string text(file.text.substr(1));
    if (const size_t at = text.find(placeholder); at != std::string::npos)
      text.replace(at, placeholder.size(), std::to_string(port));
    WEIR_TRY(write_file(folder / file.name, text, IfPresent::refuse));
  }
  return {};
}

}  // namespace weir::tools::demo
