import json
import sys
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

from talonario import Sandbox

COUNT = 50
KOTLIN = f"kotlin/target/classes:kotlin/target/test-classes:{Path('kotlin/target/classpath').read_text()}"
COMMANDS = {
    "python": [sys.executable, "tests/integration/cross_language/issuer_process.py"],
    "kotlin": ["java", "--enable-native-access=ALL-UNNAMED", "-cp", KOTLIN, "talonario.IssuerProcessKt"],
    "swift": ["swift/toolchain", "swift/.build/debug/IssuerProcess"],
}


def test_issue_from_three_languages_logs_in_once_and_authorizes_each_key_once(tmp_path: Path) -> None:
    with Sandbox.start() as sandbox:

        def control(command: str, **fields: object) -> Any:
            return json.loads(sandbox.control(json.dumps({"command": command, **fields})))["ok"]

        identity = control("test_identity", tax_id="20111111112")
        (tmp_path / "certificate.pem").write_text("".join(identity.values()))
        control("set_latency_ms", ms=20)
        processes = [
            Popen([*command, tmp_path, sandbox.url(), name, str(COUNT), "60000"], stdin=PIPE, stdout=PIPE)
            for name, command in COMMANDS.items()
        ]
        assert [process.stdout.readline() for process in processes] == [b"ready\n"] * len(processes)
        for process in processes:
            process.stdin.close()
        printed = [tuple(line.decode().split()) for process in processes for line in process.stdout]
        assert [process.wait() for process in processes] == [0] * len(processes)

        assert len(printed) == 2 * COUNT * len(processes)
        # Three processes print each shared key, and all must print the same for voucher.
        sales = set(printed)
        assert len(sales) == COUNT * (len(processes) + 1)
        vouchers = [
            (str(voucher["number"]), voucher["authorization_code"]) for voucher in control("vouchers")
        ]
        assert sorted((number, cae) for _, number, cae in sales) == sorted(vouchers)
        assert control("calls", operation="loginCms") == 1
        assert control("error_count", code=10016) == 0
