"""A second made-up application, as spans, metrics and logs, with one fault of a chosen kind.

Its services are pods that call each other, some several times or side by side. The share of requests that
take each branch drifts, and now and then a call stalls, in health as in trouble.
"""

import random
from dataclasses import dataclass, field

from tests.support.traffic import START_MS

SINCE_MS, UNTIL_MS = START_MS + 600_000, START_MS + 780_000
CALLEES = {
    "storefront": ["basket", "advice", "money", "money", "till"],
    "till": ["basket", "stock", "money", "post"],
    "advice": ["stock"],
    "basket": [],
    "stock": [],
    "money": [],
    "post": [],
}
# The metric that each fault drives up, its usual value, its value in the fault, and what that adds to a call.
RESOURCES = {
    "cpu": ("cpu_percent", 35, 100, 0),
    "cores": ("container_cpu_usage_seconds_total", 0.1, 1, 0),
    "memory": ("container_memory_working_set_bytes", 2e8, 1.5e9, 0),
    "disk": ("container_fs_writes_bytes_total", 4e4, 9e7, 60),
    "socket": ("container_sockets", 20, 55, 90),
}
FAULTS = [*RESOURCES, "delay", "loss", "early return", "other branch"]


def pod(service):
    return f"{service}-7d9f8b6c5d-x2k4q"


@dataclass
class Application:
    fault: str
    at_fault: str
    seed: int = 1
    spans: list = field(default_factory=list)
    lines: list = field(default_factory=list)


class Shop(Application):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.random = random.Random(self.seed)
        for start in [*range(START_MS, START_MS + 60_000, 600), *range(SINCE_MS - 30_000, UNTIL_MS, 600)]:
            self.trace = f"{self.random.getrandbits(64):016x}"
            self._serve("storefront", "", start)

    def _suffers(self, service, at, *faults):
        """The fault begins a little before it is noticed."""
        return service == self.at_fault and self.fault in faults and at >= SINCE_MS - 20_000

    def _span(self, span, parent, service, method, start, end):
        ids = {"trace_id": self.trace, "span_id": span, "parent_id": parent}
        times = {"timestamp": round(start * 1000), "duration_ms": round(end - start, 3)}
        self.spans.append(ids | times | {"service": service, "host": pod(service), "method": method})

    def _serve(self, service, parent, start):
        """Returns when it ended, and whether with its usual answer."""
        draw, span = self.random, f"{self.random.getrandbits(64):016x}"

        def log(text):
            message = f'{{"severity":"info","message":"{text}"}}'
            ids = {"trace_id": self.trace, "span_id": span}
            self.lines.append(ids | {"timestamp": round(now * 1000), "service": service, "message": message})

        now = start + draw.lognormvariate(0, 0.6) + (150 if draw.random() < 0.004 else 0)
        if self._suffers(service, start, *RESOURCES):
            now += RESOURCES[self.fault][3] * draw.random()
        log(f"request {draw.randrange(999)} received")
        log(
            "found it in the cache"
            if draw.random() < (0.7 if start < SINCE_MS else 0.35)
            else "asked the store"
        )
        well = not self._suffers(service, start, "early return", "other branch")
        if not well and self.fault == "other branch":
            log("nothing matches")
        for callee in CALLEES[service] if well else []:
            if callee != "till" or draw.random() < 0.3:
                now, well = self._call(service, span, callee, now)
            if not well:
                log(f"could not use the answer of {callee}")
                break
        if well:
            log(f"answered in {draw.choice(['euros', 'yen', 'pounds'])}")
        self._span(span, parent, service, f"shop.{service}/Get", start, now)
        return now, well

    def _call(self, caller, parent, callee, start):
        def on_the_way(sender):
            lost = self._suffers(sender, start, "loss") and self.random.random() < 0.25
            return self.random.uniform(0.2, 0.8) + 200 * (lost or self._suffers(sender, start, "delay"))

        span = f"{self.random.getrandbits(64):016x}"
        end, well = self._serve(callee, span, start + on_the_way(caller))
        end += on_the_way(callee)
        self._span(span, parent, caller, f"shop.{callee}/Get", start, end)
        return end, well

    def metrics(self, host=pod):
        """Every 15 seconds. One service's load has tripled, which is no fault."""
        readings = []
        for service in CALLEES:
            for kind, (name, usual, high, _) in RESOURCES.items():
                total = 0
                for at in range(START_MS, UNTIL_MS + 1, 15_000):
                    busier = 3 if (service, kind) == ("post", "cores") and at > SINCE_MS else 1
                    value = high if self._suffers(service, at, kind) else usual * busier
                    value *= self.random.uniform(0.85, 1)
                    total += value * 15
                    shown = total if name.endswith("_total") else value
                    readings.append(
                        {"timestamp": at // 1000, "host": host(service), "name": name, "value": shown}
                    )
        return readings
