"""A made-up application of another shape than the shop's, with one fault on one replica.

Its calls go eight services deep, fan out to twelve shards at once, end in a database that sends no spans, and
leave work on a queue that nobody waits for. Each host's clock is up to two seconds off. Its log lines are
JSON documents with much before the message, and spell ids in their own way.
"""

import json
import random
import zlib

from tests.support.shop_faults import SINCE_MS, UNTIL_MS, Application

IN_TURN = {
    "edge": ["session", "trips"],
    "trips": ["match"],
    "match": ["offers"],
    "offers": ["fares"],
    "fares": ["surge"],
    "surge": ["zones"],
    "zones": ["tiles"],
    "tiles": ["postgres"],
}
AT_ONCE = {"match": ["nearby"] * 12}
QUEUED = {"trips": ["receipts"]}


class Rides(Application):
    """`fault` is "error", "slow", "delay" on the way out, "early return" or "none"."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.random = random.Random(self.seed)
        for start in range(SINCE_MS - 300_000, UNTIL_MS - 5_000, 2_000):
            self.trace = self.random.getrandbits(64)
            self._serve("edge", self._replica("edge"), 0, start)

    def without_kinds(self):
        """Only the callees' spans, as a log of requests has them."""
        above = {span["spanID"]: span["parentSpanID"] for span in self.spans if span["kind"] == "client"}
        return [
            span | {"kind": "", "parentSpanID": above.get(span["parentSpanID"], span["parentSpanID"])}
            for span in self.spans
            if span["kind"] != "client"
        ]

    def _replica(self, service):
        return f"{service}-{self.random.randrange(12 if service == 'nearby' else 2)}"

    def _suffers(self, host, at, fault):
        return (host, fault) == (f"{self.at_fault}-0", self.fault) and at >= SINCE_MS

    def _clock(self, host, at):
        return round((at + zlib.crc32(host.encode()) % 4000 - 2000) * 1000)

    def _span(self, span, parent, host, kind, method, start, end, well, peer=""):
        ids = {"traceID": f"{self.trace:x}", "spanID": f"{span:x}", "parentSpanID": f"{parent:x}"}
        place = {"serviceName": host[: host.index("-")], "pod": host, "operationName": method, "peer": peer}
        times = {"startTime": self._clock(host, start), "duration_us": round((end - start) * 1000)}
        self.spans.append(ids | place | times | {"kind": kind, "statusCode": 1 if well else 2})

    def _log(self, span, host, at, level, text):
        line = {
            "instant": {"epochSecond": int(at // 1000), "nanoOfSecond": 0},
            "thread": f"worker-{self.random.choice(['red', 'green', 'blue'])}",
            "loggerName": "com.example.rides.server.http.RequestHandler",
            "http.request.method": "GET",
            "level": level,
            "message": text,
            "trace_id": f"{self.trace:032X}",
            "span_id": f"{span:016X}",
        }
        self.lines.append({"time": self._clock(host, at), "log": json.dumps(line) + "\n"})

    def _serve(self, service, host, parent, start, kind="server"):
        """Returns when it ended, and whether it succeeded."""
        span = self.random.getrandbits(60)
        now = start + self.random.lognormvariate(6 if kind == "consumer" else 0.5, 0.3)
        now += (1500 if kind == "consumer" else 250) * self._suffers(host, start, "slow")
        self._log(span, host, start, "INFO", "began")
        well = not self._suffers(host, start, "error")
        if well and not self._suffers(host, start, "early return"):
            answers = [self._call(host, span, callee, now) for callee in AT_ONCE.get(service, [])]
            now, well = max((end for end, _ in answers), default=now), all(good for _, good in answers)
            for callee in IN_TURN.get(service, []):
                if well:
                    now, well = self._call(host, span, callee, now)
            for callee in QUEUED.get(service, []):
                self._serve(callee, self._replica(callee), span, now + 5, "consumer")
            self._log(span, host, now, *(("INFO", "answered") if well else ("ERROR", "gave up")))
        self._span(span, parent, host, kind, f"/{service}", start, now, well)
        return now, well

    def _call(self, caller, parent, callee, start):
        span, host = self.random.getrandbits(60), self._replica(callee)

        def on_the_way(sender):
            return self.random.uniform(0.2, 0.8) + 200 * self._suffers(sender, start, "delay")

        end = start + on_the_way(caller)
        if callee == "postgres":
            end, well = (
                end + 3 + 250 * self._suffers(host, end, "slow"),
                not self._suffers(host, end, "error"),
            )
        else:
            end, well = self._serve(callee, host, span, end)
        end += on_the_way(host)
        self._span(span, parent, caller, "client", "GET", start, end, well, callee)
        return end, well
