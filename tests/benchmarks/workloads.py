"""Invoice lines generated from a seed, and the requests that pass them to a driver."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from itertools import count, cycle, islice
from pathlib import Path
from random import Random

Cart = list[dict[str, str]]

GROCERIES = json.loads(Path(__file__).with_name("groceries.json").read_text(encoding="utf-8"))
ARGENTINA = timezone(timedelta(hours=-3))
_KEYS = (f"sale-{number}" for number in count())


def generate_carts(seed: int, lines: int, carts: int = 16) -> list[Cart]:
    """Amounts are small enough for 500 lines to need no identified buyer."""
    random = Random(f"{seed}/{lines}")

    def generate_line() -> dict[str, str]:
        quantity = random.choice([random.randint(1, 6), random.randint(100, 4_000) / 1_000])
        price = random.randint(5_000, 300_000) / 100
        return {**random.choice(GROCERIES), "quantity": str(quantity), "unit_price": f"{price:.2f}"}

    return [[generate_line() for _ in range(lines)] for _ in range(carts)]


def format_days_ago(days: int = 0) -> str:
    return str(datetime.now(ARGENTINA).date() - timedelta(days))


def generate_keys(key_count: int) -> list[str]:
    return list(islice(_KEYS, key_count))


def format_json_lines(keys: Iterable[str], carts: list[Cart], day: str) -> Iterator[str]:
    """Formats the sales as input for `talonario issue`."""
    invoice = {"point_of_sale": 1, "prices_include_tax": False, "date": day}
    return (
        json.dumps({"key": key, **invoice, "lines": cart}) + "\n" for key, cart in zip(keys, cycle(carts))
    )


@dataclass(frozen=True)
class Request:
    call: str
    keys: list[str]
    carts: list[Cart]
    per_call: int = 1
    day: str = field(default_factory=format_days_ago)
