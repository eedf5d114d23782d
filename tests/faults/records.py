"""The records of a trial. Each follows from the seed and its number, so any delivery can be judged alone."""

import hashlib
from dataclasses import dataclass, field

KEYS = 31
TEST_NUMBERS = 1_000_000_000  # test records count from here
MAPPING = "select(.keep) | {n, k, text, twice: (.amount * 2), padding: (.padding | length)}"
COLUMNS = "n bigint, k text, text text, twice bigint, padding int"


def key_of(n):
    return f"k{n % KEYS}"


@dataclass
class Records:
    seed: str
    padded: range = field(default=range(0))  # these are large, so that holding them all would show

    def record(self, n):
        digest = hashlib.sha256(f"{self.seed}/{n}".encode()).digest()
        return {
            "n": n,
            "k": key_of(n),
            "keep": digest[0] >= 20,
            "amount": {"not": "a number"} if digest[1] < 6 else int.from_bytes(digest[2:9]),
            "text": digest.hex()[: 1 + digest[9] % 40] + ' é"\\,\n'[: digest[10] % 7] + ".",
            "padding": "x" * (40_000 if n in self.padded else 0),
        }

    def is_poisoned(self, n):
        record = self.record(n)
        return record["keep"] and isinstance(record["amount"], dict)

    def output(self, n):
        """What `MAPPING` makes of it, or None."""
        record = self.record(n)
        if not record["keep"] or isinstance(record["amount"], dict):
            return None
        kept = {name: record[name] for name in ("n", "k", "text")}
        return kept | {"twice": record["amount"] * 2, "padding": len(record["padding"])}
