"""A directory with settings, a certificate and a journal, plus a dedicated sandbox process."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self
from urllib.request import ProxyHandler, build_opener

import programs
from options import ROOT, WORK, Options

# Omits the proxy variables, so that requests to loopback stay on loopback.
ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "HOME": str(Path.home()),
    "PYTHONPATH": str(ROOT / "python/benchmarks"),
    "NODE_PATH": str(programs.NODE / "node_modules"),
    "TALONARIO_REFERENCE": os.path.abspath(os.environ.get("TALONARIO_REFERENCE", "")),
}


class Workspace(ExitStack):
    """With `copy_of`, it starts as a copy of that directory."""

    def __init__(self, options: Options, copy_of: Path | None = None) -> None:
        super().__init__()
        self.options, self.copy_of = options, copy_of
        self.program = programs.build_binaries(options) / "talonario"

    def __enter__(self) -> Self:
        # The system's temporary directory may be in memory, where fsync costs nothing.
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory(dir=WORK)))
        if self.copy_of:
            shutil.copytree(self.copy_of, self.directory, dirs_exist_ok=True)
            os.sync()
        else:
            self.run_cli("init")
        sandbox = self.start_process([self.program, "sandbox", "--port", "0"])
        self.callback(sandbox.terminate)
        assert sandbox.stdout
        self.url = re.findall(r"http://127\.0\.0\.1:\d+", sandbox.stdout.readline())[0]
        settings = self.directory / "talonario.toml"
        settings.write_text(re.sub('http://[^"]+', self.url, settings.read_text()))
        return self

    def start_process(self, command: programs.Command) -> subprocess.Popen[str]:
        pipe = subprocess.PIPE
        return self.enter_context(
            subprocess.Popen(command, cwd=self.directory, env=ENVIRONMENT, stdin=pipe, stdout=pipe, text=True)
        )

    def run_cli(self, *arguments: str, may_be_pending: bool = False) -> str:
        command: programs.Command = [self.program, *arguments]
        result = subprocess.run(command, cwd=self.directory, env=ENVIRONMENT, capture_output=True, text=True)
        if result.returncode not in (0, int(may_be_pending)):
            raise RuntimeError(f"talonario {arguments}: {result.stdout[-1000:]}{result.stderr[-1000:]}")
        return result.stdout

    def control(self, command: str, **fields: object) -> Any:
        body = json.dumps({"command": command, **fields}).encode()
        with build_opener(ProxyHandler({})).open(f"{self.url}/sandbox/control", body) as response:
            return json.load(response)["ok"]
