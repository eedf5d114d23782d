"""Judges a trial by what independent clients found in the stores. It knows nothing of weir's insides."""

from dataclasses import dataclass

from tests.faults.records import TEST_NUMBERS, Records, key_of

MOST_MEMORY = 200 << 20


@dataclass
class Evidence:
    records: Records
    acknowledged: int  # the source confirmed the numbers below this, and no others were sent
    healed_at: int  # the first number that was sent after the fault had ended
    sinks: dict  # for each name, its rows in order of arrival
    unordered: set  # the names of those that do not tell that order
    letters: list  # the bodies of production's dead letters
    summaries: list  # of each process, or None if it was killed
    peak_bytes: int
    converting: frozenset = frozenset()  # the sinks that are delivered a delete for each filtered record

    def wanted(self, start=0):
        return {n for n in range(start, self.acknowledged) if self.records.output(n)}

    def poisoned(self):
        return {n for n in range(self.acknowledged) if self.records.is_poisoned(n)}


def numbers(rows):
    return [row.get("n") for row in rows]


def is_test(row):
    return isinstance(row.get("n"), int) and row["n"] >= TEST_NUMBERS


def nothing_is_lost(found):
    for name, rows in found.sinks.items():
        if lost := found.wanted() - set(numbers(rows)):
            yield f"{name} lacks {len(lost)} records, from {min(lost)}"
    if lost := found.poisoned() - set(numbers(found.letters)):
        yield f"{len(lost)} dead letters are missing, from {min(lost)}"


def nothing_is_invented_or_altered(found):
    wanted, poisoned = found.wanted(), found.poisoned()
    for name, rows in found.sinks.items():
        for row in rows:
            if not is_test(row) and (row.get("n") not in wanted or row != found.records.output(row["n"])):
                yield f"{name} has {row}"
    for body in found.letters:
        if not is_test(body) and (body.get("n") not in poisoned or body != found.records.record(body["n"])):
            yield f"a dead letter has {str(body)[:200]}"


def first_deliveries_keep_their_order(found):
    wanted = found.wanted()
    for name in found.sinks.keys() - found.unordered:
        latest = {}
        for n in dict.fromkeys(n for n in numbers(found.sinks[name]) if n in wanted):
            if n < latest.get(key_of(n), -1):
                yield f"{name} got {n} after {latest[key_of(n)]}"
            latest[key_of(n)] = n


def counters_add_up(found):
    summaries = list(filter(None, found.summaries))
    for name, rows in found.sinks.items():
        for summary in summaries:
            filtered = 0 if name in found.converting else summary["filtered"]
            ended = summary["delivered_by_sink"][name] + filtered + summary["dead_lettered"]
            if ended != summary["received"]:
                yield f"{name}: {ended} records ended, in {summary}"
        delivered = sum(summary["delivered_by_sink"][name] for summary in summaries)
        if all(found.summaries) and delivered < len(set(numbers(rows))):
            yield f"{name} holds {len(set(numbers(rows)))} records, but {delivered} were counted"


def memory_is_bounded(found):
    if found.peak_bytes > MOST_MEMORY:
        yield f"a process took {found.peak_bytes >> 20} MiB"


def no_test_record_is_in_production(found):
    for name, rows in (found.sinks | {"dead letters": found.letters}).items():
        if leaked := list(filter(is_test, rows)):
            yield f"{name} has {len(leaked)} test records"


def fresh_traffic_flows(found):
    for name, rows in found.sinks.items():
        fresh = found.wanted(found.healed_at)
        if not fresh or not fresh <= set(numbers(rows)):
            yield f"{name} lacks what was sent after the fault"


PROMISES = [
    nothing_is_lost,
    nothing_is_invented_or_altered,
    first_deliveries_keep_their_order,
    counters_add_up,
    memory_is_bounded,
    no_test_record_is_in_production,
    fresh_traffic_flows,
]


def broken_promises(found):
    """The first breach of each."""
    breaches = {promise.__name__: next(promise(found), None) for promise in PROMISES}
    return {name: breach for name, breach in breaches.items() if breach}
