"""The results as a table and as JSON."""

import json
import os
import re
from pathlib import Path
from typing import Any

from bench.harness import Comparison, Contender


def figures(contender: Contender, records: int) -> dict[str, Any]:
    return {
        "name": contender.name,
        "runs": len(contender.samples),
        "seconds": contender.median(lambda run: run.seconds),
        "cpu_seconds": contender.median(lambda run: run.cpu_seconds),
        "peak_mb": max(run.peak_bytes for run in contender.samples) / 1e6,
        "per_second": contender.median(lambda run: (run.records or records) / run.seconds),
        "per_cpu_second": contender.median(lambda run: (run.records or records) / max(run.cpu_seconds, 1e-3)),
        "p99_seconds": contender.samples[0].p99_seconds and contender.median(lambda run: run.p99_seconds),
        "output_checked": contender.output is not None,
    }


def verdicts(comparison: Comparison, ours: dict[str, Any]) -> list[dict[str, Any]]:
    found = []
    for peer in comparison.peers:
        rate = "per_cpu_second" if peer.per_cpu_second else "per_second"
        ratio = ours[rate] / figures(peer, comparison.records)[rate]
        unit = f"× {peer.name}" + (" for each CPU second" if peer.per_cpu_second else "")
        met = None if peer.target is None else ratio >= peer.target
        found.append({"value": ratio, "unit": unit, "target": peer.target, "met": met})
    for limit, taken, scale, unit in [
        (comparison.max_peak_mb, ours["peak_mb"], 1, " MB"),
        (comparison.max_seconds, ours["seconds"], 1000, " ms"),
        (comparison.max_p99_seconds, ours["p99_seconds"], 1000, " ms at p99"),
        (comparison.max_core_share, ours["cpu_seconds"] / ours["seconds"], 100, "% of a core"),
    ]:
        if limit:
            found.append(
                {"value": taken * scale, "unit": unit, "target": limit * scale, "met": taken < limit}
            )
    return found


def summary(comparison: Comparison) -> dict[str, Any]:
    ours = [figures(contender, comparison.records) for contender in comparison.ours]
    return {
        "title": comparison.title,
        "records": comparison.records,
        "weir": [row | {"verdicts": verdicts(comparison, row)} for row in ours],
        "peers": [figures(peer, comparison.records) for peer in comparison.peers],
    }


def describe(verdict: dict[str, Any]) -> str:
    text = f"{verdict['value']:.2f}{verdict['unit']}"
    if verdict["target"] is None:
        return text
    return f"{text} (target {verdict['target']:g}: {'met' if verdict['met'] else 'MISSED'})"


def table(comparison: Comparison) -> str:
    result = summary(comparison)
    lines = [
        f"\n{comparison.title}: {comparison.records:,} records",
        f"  {'':22}{'seconds':>9}{'CPU s':>8}{'peak MB':>9}{'records/s':>13}",
    ]
    for row in result["weir"] + result["peers"]:
        notes = [describe(verdict) for verdict in row.get("verdicts", [])]
        notes += [] if row["output_checked"] else ["output not compared"]
        lines.append(
            f"  {row['name']:22}{row['seconds']:9.3f}{row['cpu_seconds']:8.2f}{row['peak_mb']:9.0f}"
            f"{row['per_second']:13,.0f}  {'; '.join(notes)}".rstrip()
        )
    return "\n".join(lines)


def write_json(comparisons: list[Comparison], path: Path) -> None:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = {"processor": processor and processor[1], "cores": os.process_cpu_count()}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"machine": machine, "results": list(map(summary, comparisons))}, indent=2))
