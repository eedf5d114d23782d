"""Compares weir with jq on generated programs and documents. WEIR_JQ_SEEDS=START:STOP runs other seeds."""

import json
import os
import subprocess
from random import Random

from tests.support import jq_programs
from tests.support.program import write_lines

SEEDS = range(*map(int, os.environ.get("WEIR_JQ_SEEDS", "0:30").split(":")))
PROGRAMS_FOR_EACH_SEED = 100
DOCUMENTS_FOR_EACH_SEED = 3


def outcomes(text):
    """A list for each program and document, of `[value]` or `[null, error]`. Key order counts."""
    return [json.loads(line, object_pairs_hook=tuple, parse_int=float) for line in text.split("\n") if line]


def test_generated_programs_agree_with_jq(weir):
    rules_used, differences, useful = set(), [], 0
    for seed in SEEDS:
        random = Random(seed)
        generator = jq_programs.Generator(random)
        programs = [generator.expression(depth=random.randint(1, 3)) for _ in range(PROGRAMS_FOR_EACH_SEED)]
        documents = [jq_programs.document(random) for _ in range(DOCUMENTS_FOR_EACH_SEED)]
        rules_used |= generator.rules_used

        source, data = weir.folder / "programs.jq", write_lines(weir.folder / "documents.jsonl", documents)
        calls = ",\n".join(f"outcome({program})" for program in programs)
        source.write_text(f"def outcome(f): [limit(50; try (f | [.]) catch [null, .])]; . as $doc | {calls}")
        theirs = outcomes(subprocess.check_output(["jq", "-c", "-f", source, data], text=True))
        ours = outcomes(weir.run("map", "-f", source, data).stdout)

        cases = [(program, document) for document in documents for program in programs]
        for (program, document), got, expected in zip(cases, ours, theirs, strict=True):
            useful += bool(expected) and expected[0][0] is not None
            if repr(got) != repr(expected):
                differences.append(f"{program}\n  on {json.dumps(document)}\n  weir {got}\n  jq   {expected}")

    assert not differences, f"{len(differences)} differ:\n" + "\n".join(sorted(differences, key=len)[:15])
    assert rules_used == jq_programs.RULES
    assert useful >= len(SEEDS) * PROGRAMS_FOR_EACH_SEED * DOCUMENTS_FOR_EACH_SEED / 2
