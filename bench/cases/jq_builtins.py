"""Each family of jq's builtins, beside jq itself. Both get one thread."""

from bench import datasets
from bench.harness import Bench, benchmark

RECORDS = 20_000
RECORDS_IN_ONE_ARRAY = 10_000
TARGET = 2

# For each record. Each does enough work that reading the record is the smaller part.
FAMILIES = {
    "types": """
        [.variants[] | tojson | fromjson | .price | (.sale | tostring | tonumber), type, length]
        | tojson | length""",
    "control": """
        [limit(20; range(100) | select(. % 3 == 0)), (1
        | until(. > 999; . * 2)), any(.variants[]; .stock > 30), reduce range(100) as $i (0; . + $i),
        (def f: if . > 0 then . - 1 | f end; 30 | f), (.images[] | try error catch 1)]""",
    "arrays": """
        [.attributes | (sort_by(.value) | .[0].name), (group_by(.name) | length), (map(.name) | unique
        | reverse[0]), (sort | min_by(.value).name), (map([[.name]]) | flatten | last)]""",
    "objects": """
        [(with_entries(.key |= ascii_upcase) | keys[0]),
        (. * {brand: {id: 0}}).brand.name, INDEX(.variants[]; .size).XS.sku,
        (walk(if type == "number" then 0 end) | .stock), contains({category: {path: ["oak"]}})]""",
    "paths": """
        [([paths] | length), (del(.. | .id?) | length), (pick(.brand.name, .stock) | length),
        ((.variants[].stock += 1) | .variants[0].stock), (fromstream(.variants | tostream) | length)]""",
    "strings": """
        .description | [(split(" ") | map(ltrimstr("w") | ascii_upcase) | join("-")
        | length), index("oak"), (explode | implode | .[10:30] | trim)]""",
    "regexes": r"""
        [(.description | test("oak.*lamp"; "i"), ([scan("[A-Z]\\w+")] | length), (gsub("[.,] "; ";")
        | length)), (.images[].url | capture("^https://(?<host>[^/]+)/(?<id>\\w+)").id)]""",
    "formats": """
        [(.description | @uri, @html, (@base64 | @base64d), @json), (.attributes | map(.value)
        | @csv, @tsv, @sh) | length]""",
    "math": """
        [.variants[].price.sale as $x | range(10) | $x + . | sqrt + log + pow(.; 0.3) + sin | floor]
        | add""",
    "dates": """
        [.updatedAt / 1000 + range(5) * 9999 | floor | (todate | fromdate), (gmtime | mktime),
        (strftime("%d %b %Y %H:%M") | strptime("%d %b %Y %H:%M") | mktime)] | max""",
}

# On all the records as one array.
LARGE = (
    "[.[].variants[]] | [(group_by(.merchant.id) | length), (sort_by(.price.sale) | last.sku),"
    ' (reduce .[] as $v ({}; .[$v.sku] = $v.stock) | length), (map(.sku) | join(",") | length)]'
)


def compare(bench: Bench, title: str, count: int, program: str, source: str) -> None:
    ours, theirs = bench.path("weir.jsonl"), bench.path("jq.jsonl")
    program = f"{{result: ({program} | tojson)}}"
    bench.compare(
        f"jq builtins: {title}",
        count,
        [bench.weir("map", "--threads", "1", program, source, stdout=ours, output=ours)],
        [bench.command("jq", ["jq", "-c", program, source], stdout=theirs, output=theirs, target=TARGET)],
    )


@benchmark("jq-builtins")
def builtins(bench: Bench) -> None:
    """Each family of builtins on catalog records, and on one large array, beside jq."""
    count = bench.scaled(RECORDS)
    catalog = datasets.catalog(count)
    for family, program in FAMILIES.items():
        compare(bench, family, count, program, str(catalog))
    whole = bench.path("whole.jsonl")
    whole.write_bytes(b"[" + b",".join(catalog.read_bytes().splitlines()[:RECORDS_IN_ONE_ARRAY]) + b"]\n")
    compare(bench, "one large array", min(count, RECORDS_IN_ONE_ARRAY), LARGE, str(whole))
