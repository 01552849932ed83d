"""The `talonario` program that the wheel installs, and the example."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest
from support import ROOT, TIMEOUT_SECONDS, read_output, start_process

PROGRAM = Path(sys.executable).with_name("talonario")


@pytest.mark.parametrize(
    "command", [[PROGRAM], [sys.executable, "-m", "talonario"]], ids=["script", "module"]
)
def test_demo_issues_without_duplicates(tmp_path, command):
    with start_process(tmp_path, *command, "demo") as demo:
        assert "2 vouchers at ARCA: no duplicate" in read_output(demo)


def test_program_with_missing_config_exits_with_2(tmp_path):
    with start_process(tmp_path, PROGRAM, "list") as program:
        _, errors = program.communicate(timeout=TIMEOUT_SECONDS)
    assert program.returncode == 2
    assert "talonario.toml" in errors


@pytest.mark.skipif(os.name != "posix", reason="needs SIGINT")
def test_ctrl_c_terminates_program(tmp_path, request):
    # A test run in the background ignores SIGINT, and so would its children.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    with start_process(tmp_path, PROGRAM, "sandbox", "--port", "0") as program:
        assert "Ctrl-C" in program.stdout.readline()
        program.send_signal(signal.SIGINT)
        assert program.wait(TIMEOUT_SECONDS) == -signal.SIGINT


def test_example_prints_cae_on_each_run(tmp_path):
    for _ in range(2):
        with start_process(tmp_path, sys.executable, ROOT / "python/examples/checkout.py") as example:
            assert re.fullmatch(r"authorized: invoice 1 for 5000\.00 ARS, CAE \d{14}\n", read_output(example))
