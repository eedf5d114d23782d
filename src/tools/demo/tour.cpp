#include "tools/demo/tour.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstring>

#include "base/file.hpp"
#include "tools/demo/shop.hpp"

namespace weir::tools::demo {
namespace {

using namespace std::chrono_literals;

constexpr std::initializer_list<int> failing_verdict{3};
// Where speed is judged, a busy machine can fail, and that is a real result too.
constexpr std::initializer_list<int> any_verdict{0, 3};

Result<uint16_t> unused_port() {
  const Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (::bind(socket.get(), generic, size) != 0 || ::getsockname(socket.get(), generic, &size) != 0)
    return fatal("the demo needs a port on loopback: {}", std::strerror(errno));
  return ntohs(address.sin_port);
}

Status run_a_pipeline(Stage& stage) {
  WEIR_TRY(stage.chapter("Run a pipeline"));
  WEIR_TRY(stage.say("Here are yesterday's orders."));
  WEIR_TRY(stage.run("weir map -n -f generators/orders.jq > orders.jsonl && head -n 1 orders.jsonl"));
  WEIR_TRY(
      stage.say("A pipeline is a source, steps in jq, and a sink. These could be Kafka, S3 or a database."));
  WEIR_TRY(stage.run("cat baskets.yaml"));
  return stage.run("weir run baskets.yaml && head -n 2 baskets.jsonl");
}

Result<Stage::Job> open_the_shop(Stage& stage) {
  WEIR_TRY(stage.say(
      "Now open the shop. It takes orders over HTTP, and a flag sends each to v1 or to its rewrite, v2.\n"
      "So far every customer gets v1."));
  WEIR_TRY(stage.run("cat shop.yaml"));
  WEIR_TRY(stage.run("weir flag set new-totals --variants old,new"));
  Stage::Job shop = WEIR_TRY(stage.start("weir run shop.yaml v1.yaml v2.yaml", "shop.log", "shop: ready"));
  WEIR_TRY(stage.start("while cat orders.jsonl; do :; done | weir run customers.yaml --state customers.db",
                       "customers.log", "customers: ready"));
  return shop;
}

Status test_under_load(Stage& stage, const Stage::Job& shop) {
  WEIR_TRY(stage.chapter("Load-test it, in production"));
  WEIR_TRY(
      stage.say("Will it stand the sale? Test orders go through the live shop, in a lane of their own."));
  WEIR_TRY(stage.run("cat sale-day.yaml"));
  WEIR_TRY(stage.run("weir load sale-day.yaml --run sale-day", any_verdict));
  WEIR_TRY(stage.say("This one would go on for ten minutes. The kill switch ends it, in every process."));
  WEIR_TRY(stage.start("weir load soak.yaml --run soak", "soak.log", "takes part"));
  WEIR_TRY(stage.await(shop, "serving test run soak"));
  WEIR_TRY(stage.wait(3s));
  WEIR_TRY(stage.run("weir kill"));
  WEIR_TRY(stage.say("The test orders went to a twin of the output. How many are among the real ones?"));
  return stage.run("ls totals/v1_test && grep -c test- totals/v1.jsonl", {1});  // grep's status for none
}

Status mirror_the_rewrite(Stage& stage, const Stage::Job& shop) {
  WEIR_TRY(stage.chapter("Compare a rewrite with the original"));
  WEIR_TRY(
      stage.say("Replay yesterday's orders to both. Invoice numbers always differ, and weir sees that."));
  WEIR_TRY(stage.run("cat rewrite.yaml"));
  WEIR_TRY(stage.run("weir mirror rewrite.yaml", failing_verdict));
  WEIR_TRY(stage.say("Shipping is free from exactly 50 euros, and v2 forgot. Mend it, and reload the shop."));
  WEIR_TRY(stage.run("sed -i 's/> 5000/>= 5000/' v2.yaml && weir mirror rewrite.yaml", any_verdict));
  WEIR_TRY(stage.run(fmt::format("kill -HUP {}", shop.process->id())));
  WEIR_TRY(stage.await(shop, "reloaded"));
  return {};
}

Status roll_out(Stage& stage) {
  WEIR_TRY(stage.chapter("Roll it out behind a flag"));
  WEIR_TRY(stage.say("Give v2 a fifth of the live customers, and all of them only if it does no worse."));
  WEIR_TRY(stage.run("cat ramp.yaml"));
  WEIR_TRY(stage.run("weir flag ramp ramp.yaml", failing_verdict));
  WEIR_TRY(stage.say(
      "Some of today's orders have no discount, and v2 fails on those. The flag has rolled itself back, and\n"
      "the orders are kept, for `weir dead-letters replay` once v2 is mended."));
  return stage.run(
      "weir dead-letters list v2 | weir map '{order: (.body | fromjson.id), reason}' | head -n 3");
}

Status ingest_a_file(Stage& stage) {
  WEIR_TRY(stage.chapter("Ingest a file with bad rows"));
  WEIR_TRY(stage.say("A supplier has sent a spreadsheet."));
  WEIR_TRY(stage.run("cat inbox/supplier.csv"));
  WEIR_TRY(stage.run("cat ingest.yaml"));
  WEIR_TRY(stage.run("weir run ingest.yaml", failing_verdict));
  WEIR_TRY(
      stage.say("The good rows are in the lake as Parquet, and the supplier gets a report on the others."));
  WEIR_TRY(stage.run("weir map '{sku, cents, stock}' lake/stock/"));
  return stage.run("weir map '.errors[] | {lines: .example_rows, code, explanation}' status/");
}

Status find_the_cause(Stage& stage) {
  WEIR_TRY(stage.chapter("Find the root cause"));
  WEIR_TRY(
      stage.say("Some checkouts fail. Here are the calls between five services, and their hosts' metrics."));
  WEIR_TRY(stage.run("weir map -n -f generators/calls.jq > calls.jsonl && tail -n 1 calls.jsonl"));
  WEIR_TRY(stage.run("weir map -n -f generators/pools.jq > pools.jsonl && tail -n 1 pools.jsonl"));
  return stage.run("weir diagnose diagnose.yaml");
}

Status open_the_console(Stage& stage, bool stay) {
  WEIR_TRY(stage.chapter("See it all"));
  WEIR_TRY(
      stage.say("The console shows the live shop and all of the above, and can run the load tests again."));
  const std::string command =
      fmt::format("weir console sale-day.yaml soak.yaml --listen {}", WEIR_TRY(unused_port()));
  const Stage::Job console = WEIR_TRY(stage.start(command, "console.log", "console: ready"));
  WEIR_TRY(stage.say(stay ? "Open this address. Ctrl-C closes the shop."
                          : "This is no terminal, so the shop closes now. With --stay it would be open at:"));
  stage.point_to(WEIR_TRY(stage.await(console, "http://")));
  while (stay && stage.wait(1min)) {
  }
  return {};
}

}  // namespace

Status give_tour(Stage& stage, bool stay) {
  WEIR_TRY(write_shop(stage.folder(), WEIR_TRY(unused_port())));
  WEIR_TRY(stage.say(fmt::format("A day at a small shop. Every command below is really run, in {}.",
                                 stage.folder().string())));
  WEIR_TRY(run_a_pipeline(stage));
  const Stage::Job shop = WEIR_TRY(open_the_shop(stage));
  WEIR_TRY(test_under_load(stage, shop));
  WEIR_TRY(mirror_the_rewrite(stage, shop));
  WEIR_TRY(roll_out(stage));
  WEIR_TRY(ingest_a_file(stage));
  WEIR_TRY(find_the_cause(stage));
  return open_the_console(stage, stay || stage.has_audience());
}

}  // namespace weir::tools::demo
