"""Counts duplicate invoices when ARCA's response is lost and the caller retries."""

from collections.abc import Iterator

import drivers
from options import Options
from rows import Row, build_maximum_row
from workspaces import Workspace


def count_duplicates(name: str, options: Options, sales: int) -> int:
    with Workspace(options) as workspace:
        driver = drivers.start_driver(name, workspace)
        before = len(workspace.control("vouchers"))
        for _ in range(sales):
            workspace.control("script", operation="FECAESolicitar", kind="drop_reply")
            driver.run_workload("issue", 1)
        return len(workspace.control("vouchers")) - before - sales


def run_duplicates(options: Options) -> Iterator[Row]:
    sales, names = (
        options.scale_count(20),
        ("Python", "zeep", "facturador-afip", "@arcasdk/core", "django-afip"),
    )
    counts: dict[str, float] = {name: count_duplicates(name, options, sales) for name in names}
    yield build_maximum_row(
        f"Duplicates after {sales} lost replies", "invoices", counts.pop("Python"), 0, counts
    )
