"""Sends benchmark requests to a driver process, or executes them through the command line."""

import json
import re
import time
from dataclasses import dataclass
from math import nan
from pathlib import Path
from statistics import median

import programs
from workloads import Request, format_days_ago, format_json_lines, generate_carts, generate_keys
from workspaces import Workspace


@dataclass
class Response:
    wall_ms: list[float]
    done: int
    cpu_ms: float = nan
    cpu_since_start_ms: float = nan

    @property
    def median_ms(self) -> float:
        return median(self.wall_ms)


class Driver:
    def __init__(self, name: str, workspace: Workspace) -> None:
        self.name, self.workspace = name, workspace

    def execute(self, request: Request) -> Response:
        raise NotImplementedError

    def send_request(self, request: Request) -> Response:
        response = self.execute(request)
        if response.done < len(request.keys):
            raise RuntimeError(
                f"{self.name} completed {response.done} of {len(request.keys)} in {request.call}"
            )
        return response

    def run_workload(self, call: str, sale_count: int, per_call: int = 1, lines: int = 1) -> Response:
        return self.send_request(
            Request(
                call, generate_keys(sale_count), generate_carts(self.workspace.options.seed, lines), per_call
            )
        )


class Process(Driver):
    def __init__(self, name: str, workspace: Workspace) -> None:
        super().__init__(name, workspace)
        self.process = workspace.start_process(
            [*programs.build_driver_command(name, workspace.options), workspace.url]
        )

    def execute(self, request: Request) -> Response:
        assert self.process.stdout
        print(json.dumps(vars(request)), file=self.process.stdin, flush=True)
        if not (response := self.process.stdout.readline()):
            raise RuntimeError(f"{self.name} exited during {request.call}")
        return Response(**json.loads(response))

    def read_peak_mb(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6

    def close(self) -> None:
        self.process.communicate()


class CommandLine(Driver):
    """Starts one process per call. The measured time includes its startup."""

    def execute(self, request: Request) -> Response:
        response, day = Response([], 0), request.day
        for first in range(0, len(request.keys), request.per_call):
            keys = request.keys[first : first + request.per_call]
            offset = first % len(request.carts)
            with (self.workspace.directory / "sales.jsonl").open("w") as file:
                file.writelines(format_json_lines(keys, request.carts[offset:] + request.carts[:offset], day))
            arguments = {
                "open": "list --limit 1",
                "issue": "issue sales.jsonl --json",
                "bulk": "issue sales.jsonl --json",
                "record": "issue sales.jsonl --json --wait 0",
                "worker": "work --until-idle",
                "credit": f"credit {keys[0]}-note {keys[0]} --json",
                "render": f"render {keys[0]} --format pdf --out {keys[0]}.pdf",
                "search": f"list --from {day} --state authorized --limit 100 --json",
                "export": f"export --from {day} --until {day}",
            }[request.call]
            started = time.perf_counter()
            output = self.workspace.run_cli(*arguments.split(), may_be_pending=request.call == "record")
            response.wall_ms.append((time.perf_counter() - started) * 1e3)
            # For the other calls, exit code 0 implies success.
            response.done += output.count("\n") - 1 if request.call == "export" else len(keys)
        return response


def start_driver(name: str, workspace: Workspace, day: str = "") -> Driver:
    """Starts a driver and issues one invoice, so that it has a ticket and a connection."""
    driver = CommandLine(name, workspace) if name == "CLI" else Process(name, workspace)
    driver.send_request(
        Request(
            "issue", generate_keys(1), generate_carts(workspace.options.seed, 1), day=day or format_days_ago()
        )
    )
    return driver
