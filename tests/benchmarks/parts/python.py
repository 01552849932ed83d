"""The cost of ARCA invoices in a Python process, compared with the Python peers."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from statistics import median

import drivers
from commits import count_commits, measure_bare_commit_ms
from drivers import Process
from options import Options
from rows import Row, build_maximum_row, build_speedup_row
from workspaces import Workspace

NAMES = ("Python", "facturador-afip", "zeep", "django-afip")
BATCH_SIZE = 250
ROUNDS = 7


def measure_interleaved(
    names: Sequence[str], measure: Callable[[str], float]
) -> tuple[float, dict[str, float]]:
    """Returns our median and each peer's. Interleaving distributes machine noise equally."""
    rounds = [{name: measure(name) for name in names} for _ in range(ROUNDS)]
    medians = {name: median(timings[name] for timings in rounds) for name in names}
    return medians.pop("Python"), medians


def run_cpu(options: Options) -> Iterator[Row]:
    with ExitStack() as stack:
        active_drivers = {
            name: drivers.start_driver(name, stack.enter_context(Workspace(options))) for name in NAMES
        }
        workspace, sales = active_drivers["Python"].workspace, options.scale_count(150)
        before = count_commits(workspace)
        ours, peers = measure_interleaved(
            NAMES, lambda name: active_drivers[name].run_workload("issue", sales).cpu_ms / sales
        )
        commits = (count_commits(workspace) - before) / (ROUNDS * sales)
        commit_ms = measure_bare_commit_ms(workspace, time.process_time)
        yield build_speedup_row("One invoice from Python", "ms of CPU", ours, peers, 1)
        yield Row(
            f"Its {commits:.1f} commits", "ms of CPU", commits * commit_ms, {"a bare commit": commit_ms}
        )
        yield build_speedup_row(
            "One invoice, commits apart", "ms of CPU", ours - commits * commit_ms, peers, 2
        )

        batching = [name for name in NAMES if name != "facturador-afip"]
        ours, peers = measure_interleaved(
            batching, lambda name: active_drivers[name].run_workload("bulk", BATCH_SIZE, BATCH_SIZE).cpu_ms
        )
        yield build_speedup_row(f"A batch of {BATCH_SIZE} from Python", "ms of CPU", ours, peers, 2, "zeep")


def run_start(options: Options) -> Iterator[Row]:
    peaks_mb = dict.fromkeys(NAMES, 0.0)

    def measure_first_cae_ms(workspace: Workspace, name: str) -> float:
        driver = Process(name, workspace)
        response = driver.run_workload("issue", 1)
        peaks_mb[name] = driver.read_peak_mb()
        driver.close()
        return response.cpu_since_start_ms

    with ExitStack() as stack:
        workspaces = {name: stack.enter_context(Workspace(options)) for name in NAMES}
        for name, workspace in workspaces.items():
            measure_first_cae_ms(workspace, name)
        ours, peers = measure_interleaved(NAMES, lambda name: measure_first_cae_ms(workspaces[name], name))
        assert all(workspace.control("logins") == 1 for workspace in workspaces.values())
    yield build_speedup_row("Python's start to the first CAE", "ms of CPU", ours, peers, 3, "zeep")
    yield build_maximum_row("Peak memory of that process", "MB", peaks_mb.pop("Python"), 30, peaks_mb)
