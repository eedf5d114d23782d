"""Seeded inputs. Each is generated once and kept under $WEIR_CACHE."""

import hashlib
import inspect
import json
import os
import random
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

CATALOG_COUNT = 200_000
CLICKS_COUNT = 3_000_000

# DuckDB's `columns` for each.
CATALOG_COLUMNS = """{
    id: 'VARCHAR', name: 'VARCHAR', description: 'VARCHAR', brand: 'STRUCT(id BIGINT, name VARCHAR)',
    category: 'STRUCT(id BIGINT, path VARCHAR[])', attributes: 'STRUCT(name VARCHAR, value VARCHAR)[]',
    images: 'STRUCT(url VARCHAR, width BIGINT, height BIGINT)[]',
    variants: 'STRUCT(sku VARCHAR, size VARCHAR, stock BIGINT,
                      price STRUCT(list DOUBLE, sale DOUBLE, currency VARCHAR),
                      merchant STRUCT(id BIGINT, name VARCHAR, rating DOUBLE))[]',
    stock: 'BIGINT', updatedAt: 'BIGINT'}"""
CLICKS_COLUMNS = """{
    id: 'VARCHAR', type: 'VARCHAR', ts: 'BIGINT', "user": 'STRUCT(id VARCHAR, country VARCHAR)',
    context: 'STRUCT(page VARCHAR, device VARCHAR, session BIGINT)', amount: 'DOUBLE'}"""


def cached(name: str, write: Callable[[Path], object]) -> Path:
    """The file that `write` makes; made again when `name` or the module that defines `write` changes."""
    version = hashlib.sha256(Path(inspect.getfile(write)).read_bytes()).hexdigest()[:8]
    path = Path(os.environ["WEIR_CACHE"]) / "datasets" / f"{version}-{name}"
    if not path.exists():
        print(f"Generating {name}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{os.getpid()}-{name}")
        try:
            write(partial)
            partial.rename(path)
        finally:
            partial.unlink(missing_ok=True)
    return path


def write_lines(path: Path, lines: Iterator[str]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(lines)


WORDS = [
    "cotton",
    "linen",
    "wool",
    "steel",
    "oak",
    "glass",
    "light",
    "sturdy",
    "classic",
    "modern",
    "compact",
    "soft",
    "warm",
    "washable",
    "recycled",
    "handmade",
    "everyday",
    "travel",
    "kitchen",
    "garden",
    "jacket",
    "lamp",
    "kettle",
    "blanket",
    "shelf",
    "with",
    "and",
    "for",
    "the",
    "fits",
    "lasts",
]
RARE_WORDS = ["café", "größe", "şık", "naïve", "日本製", "30\u00a0°C", '15"', '"new"', "a\\b", "★"]
SIZES = ["XS", "S", "M", "L", "XL", "XXL"]


def catalog_lines(count: int) -> Iterator[str]:
    rng = random.Random(1)

    def words(count: int) -> str:
        return " ".join(rng.choices(WORDS, k=count))

    def sentence() -> str:
        text = f"{words(5).capitalize()} {rng.choice(RARE_WORDS + WORDS)} {words(rng.randint(3, 8))}."
        return json.dumps(text + rng.choice("   \n"), ensure_ascii=False)[1:-1]

    def variant(sku: str, size: str, stock: int) -> str:
        cents, merchant = rng.randrange(500, 50_000), rng.randrange(2000)
        price = (
            f'{{"list":{cents / 100},"sale":{cents * rng.randint(50, 100) // 100 / 100},"currency":"EUR"}}'
        )
        seller = f'{{"id":{merchant},"name":"Merchant {merchant}","rating":{(30 + merchant % 21) / 10}}}'
        return f'{{"sku":"{sku}","size":"{size}","stock":{stock},"price":{price},"merchant":{seller}}}'

    sentences = [sentence() for _ in range(5000)]
    attributes = [f'{{"name":"{words(1)}","value":"{words(2)}"}}' for _ in range(2000)]
    paths = [json.dumps(rng.choices(WORDS, k=rng.randint(2, 5)), separators=(",", ":")) for _ in range(500)]
    for number in range(count):
        product, brand, category = f"P{number:09}", rng.randrange(800), rng.randrange(len(paths))
        stocks = [max(0, rng.randint(-30, 40)) for _ in range(rng.randint(1, 6))]
        variants = ",".join(variant(f"{product}-{i}", SIZES[i], stock) for i, stock in enumerate(stocks))
        images = ",".join(
            f'{{"url":"https://images.example.com/{product}/{rng.getrandbits(48):012x}.jpg",'
            '"width":1200,"height":1800}'
            for _ in range(rng.randint(1, 7))
        )
        yield (
            f'{{"id":"{product}","name":"{words(4).title()}",'
            f'"description":"{"".join(rng.choices(sentences, k=rng.randint(8, 22)))}",'
            f'"brand":{{"id":{brand},"name":"Brand {brand}"}},'
            f'"category":{{"id":{category},"path":{paths[category]}}},'
            f'"attributes":[{",".join(rng.choices(attributes, k=rng.randint(4, 14)))}],'
            f'"images":[{images}],"variants":[{variants}],"stock":{sum(stocks)},'
            f'"updatedAt":{rng.randrange(1_704_067_200_000, 1_767_225_600_000)}}}\n'
        )


def clicks_lines(count: int) -> Iterator[str]:
    rng = random.Random(2)
    types = ["view", "click", "search", "cart", "purchase", "heartbeat"]
    countries, devices = ["DE", "TR", "US", "JP", "BR", "IN", "FR", "GB"], ["ios", "android", "web", "tablet"]
    for number in range(count):
        bits = rng.getrandbits(128)
        kind, user = types[(bits & 0xFFFF) % 6], (bits >> 16 & 0xFFFFFF) % 200_000
        amount = f',"amount":{(100 + (bits >> 40 & 0xFFFF) % 30_000) / 100}' if kind == "purchase" else ""
        yield (
            f'{{"id":"{bits >> 64:016x}","type":"{kind}","ts":{1_767_225_600_000 + 3 * number},'
            f'"user":{{"id":"u{user}","country":"{countries[user & 7]}"}},'
            f'"context":{{"page":"/product/{(bits >> 56 & 0xFFFFF) % 50_000}",'
            f'"device":"{devices[user >> 3 & 3]}","session":{bits >> 76 & 0xFFFFFF}}}{amount}}}\n'
        )


def catalog(count: int) -> Path:
    """Product documents of about 2.7 KB, with escapes, non-ASCII text and nested arrays."""
    return cached(f"catalog-{count}.jsonl", lambda path: write_lines(path, catalog_lines(count)))


def clicks(count: int) -> Path:
    """Events of about 175 bytes, 3 ms apart. A sixth are heartbeats, and a sixth have an amount."""
    return cached(f"clicks-{count}.jsonl", lambda path: write_lines(path, clicks_lines(count)))
