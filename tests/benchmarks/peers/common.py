"""Totals and retries, which the peers leave to their caller."""

from collections.abc import Callable
from decimal import Decimal

from driver_protocol import InvoiceLines

CUIT = 20111111112
CLASS_B = 6
VAT_IDS = {"10.5": 4, "21": 5}
MAX_ATTEMPTS = 500


def round_to_cents(amount: Decimal) -> Decimal:
    return amount.quantize(Decimal("0.01"))


def calculate_net(line: dict[str, str]) -> Decimal:
    return round_to_cents(Decimal(line["quantity"]) * Decimal(line["unit_price"]))


class Totals:
    def __init__(self, cart: InvoiceLines) -> None:
        bases: dict[str, Decimal] = {}
        for line in cart:
            bases[line["vat"]] = bases.get(line["vat"], 0) + calculate_net(line)
        self.rates = [
            (VAT_IDS[rate], base, round_to_cents(base * Decimal(rate) / 100)) for rate, base in bases.items()
        ]
        self.net = sum(bases.values())
        self.vat = sum(amount for _, _, amount in self.rates)
        self.total = self.net + self.vat


def retry(authorize: Callable[[], object]) -> int:
    """Retries after a rejection or a lost response, as a point-of-sale program must."""
    for _ in range(MAX_ATTEMPTS):
        try:
            if authorize():
                return 1
        except OSError:
            continue
    return 0
