"""Each feature in each language, by invoice size and journal size."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median

import drivers
from drivers import Driver
from options import Options
from parts.large import measure_drain_ms, open_large_workspace
from rows import Row
from workloads import Request, format_days_ago, generate_carts, generate_keys
from workspaces import Workspace

# Line count, batch size and age in days. Each size has its own date, which search and export filter by.
SIZES = ((1, 250, 3), (10, 250, 2), (500, 10, 1))
CALLS = 15
ROUNDS = 3
BY_DOCUMENT = ("bulk", "worker", "export")


def measure_writes_ms(driver: Driver, singles: Request, batch: int) -> dict[str, float]:
    def generate_batches() -> Iterator[Request]:
        return (
            replace(singles, call="bulk", keys=generate_keys(batch), per_call=batch) for _ in range(ROUNDS)
        )

    return {
        "issue": driver.send_request(singles).median_ms,
        "bulk": median(driver.send_request(request).median_ms / batch for request in generate_batches()),
        "worker": median(measure_drain_ms(driver, request) for request in generate_batches()),
        "credit": driver.send_request(replace(singles, call="credit")).median_ms,
    }


def measure_reads_ms(driver: Driver, singles: Request) -> dict[str, float]:
    times = {
        call: driver.send_request(replace(singles, call=call)).median_ms
        for call in ("render", "search", "open")
    }
    export = driver.send_request(replace(singles, call="export", keys=generate_keys(1)))
    return times | {"export": export.median_ms / export.done}


def measure_features(workspace: Workspace, journal: str) -> Iterator[Row]:
    options = workspace.options
    active_drivers = [
        drivers.start_driver(name, workspace, format_days_ago(SIZES[0][2])) for name in options.languages
    ]
    for lines, batch, days in SIZES:
        carts, day = generate_carts(options.seed, lines), format_days_ago(days)
        requests = {
            driver: Request("issue", generate_keys(options.scale_count(CALLS)), carts, day=day)
            for driver in active_drivers
        }
        # All drivers write before any reads, so that they read the same documents.
        times = {
            driver: measure_writes_ms(driver, requests[driver], options.scale_count(batch))
            for driver in active_drivers
        }
        times = {
            driver: times[driver] | measure_reads_ms(driver, requests[driver]) for driver in active_drivers
        }
        for feature in times[active_drivers[0]]:
            unit = "ms a document" if feature in BY_DOCUMENT else "ms"
            by_language = {driver.name: times[driver][feature] for driver in active_drivers}
            yield Row(f"{feature}, {lines}-line, {journal}", unit, None, by_language)


def run_features(options: Options) -> Iterator[Row]:
    with Workspace(options) as workspace:
        yield from measure_features(workspace, "empty")
    with open_large_workspace(options) as workspace:
        yield from measure_features(workspace, f"{options.stored:,} stored")
