"""Flags as tests read them, and an independent account of flagd's buckets."""

import json


def murmur3(data):
    def turn(word, bits):
        word &= 0xFFFFFFFF
        return (word << bits | word >> (32 - bits)) & 0xFFFFFFFF

    state = 0
    for start in range(0, len(data), 4):
        block = data[start : start + 4]
        state ^= turn(int.from_bytes(block, "little") * 0xCC9E2D51, 15) * 0x1B873593 & 0xFFFFFFFF
        if len(block) == 4:
            state = (turn(state, 13) * 5 + 0xE6546B64) & 0xFFFFFFFF
    state ^= len(data)
    for shift, factor in [(16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)]:
        state = (state ^ state >> shift) * factor & 0xFFFFFFFF
    return state


def bucket(text, **weights):
    """The variant that flagd 0.15 gives to `text`."""
    place = murmur3(text.encode()) * sum(weights.values()) >> 32
    for variant, weight in weights.items():
        place -= weight
        if place < 0:
            return variant
    raise ValueError("no variant has any weight")


def evaluate(weir, name, *arguments):
    return json.loads(weir.run("flag", "eval", name, "--json", *arguments).stdout)


def history(weir, name, *arguments):
    return json.loads(weir.run("flag", "list", name, "--json", *arguments).stdout)


def write_flags(weir, flags, **more):
    path = weir.folder / "flags.json"
    path.write_text(json.dumps({"flags": flags, **more}))
    return path


def old_or_new(targeting=None):
    """A flagd definition."""
    definition = {"state": "ENABLED", "variants": {"old": "old", "new": "new"}, "defaultVariant": "old"}
    return definition | ({"targeting": targeting} if targeting else {})
