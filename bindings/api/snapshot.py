#!/usr/bin/env python3
"""Rewrites the four API snapshots in this directory, or with --check fails if one is out of date.

It needs Cargo and Python, and no Kotlin or Swift compiler.
"""

import argparse
import difflib
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from brace_languages import list_kotlin_declarations, list_swift_declarations
from python_language import list_python_declarations
from rust_language import list_rust_declarations

SNAPSHOT_DIRECTORY = Path(__file__).resolve().parent
ROOT = SNAPSHOT_DIRECTORY.parents[1]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
LIBRARY = TARGET / "debug" / ("libtalonario.dylib" if sys.platform == "darwin" else "libtalonario.so")


def run_command(*command: str | Path) -> None:
    environment = os.environ | {"UNIFFI_BINDGEN": str(TARGET / "debug/uniffi-bindgen")}
    subprocess.run(command, cwd=ROOT, env=environment, check=True)


def read_sources(*paths: Path) -> str:
    return "\n".join(path.read_text("utf-8") for path in paths)


def collect_declarations(generated: Path) -> dict[str, list[str]]:
    # With the examples, the features are those of `cargo test --workspace`, so no dependency is built again.
    build = ("cargo", "build", "--locked", "--workspace", "--lib", "--bins", "--examples")
    run_command(*build, "--features", "talonario-bindings/python")
    run_command("bindings/generate", "python", LIBRARY, generated)
    run_command(*build)
    run_command("bindings/generate", "kotlin", LIBRARY, generated)
    run_command("bindings/generate", "swift", LIBRARY, generated)
    run_command("cargo", "doc", "--locked", "--workspace", "--no-deps")

    kotlin_paths = [generated / "talonario/talonario.kt", *(ROOT / "kotlin/src/main").rglob("*.kt")]
    swift_paths = {*(ROOT / "swift/Sources").rglob("*.swift"), generated / "TalonarioKit.swift"}
    swift_paths.discard(ROOT / "swift/Sources/TalonarioKit/Generated.swift")
    python_paths = [ROOT / "python/src/talonario/_bases.py", generated / "talonario.py"]
    return {
        "rust": list_rust_declarations(TARGET / "doc/talonario"),
        "python": list_python_declarations(read_sources(*python_paths)),
        "kotlin": list_kotlin_declarations(read_sources(*kotlin_paths)),
        "swift": list_swift_declarations(read_sources(*swift_paths)),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="print the differences and change no file")
    check_only = parser.parse_args().check
    with TemporaryDirectory() as generated:
        declarations = collect_declarations(Path(generated))

    differences: list[str] = []
    for language, lines in declarations.items():
        path, actual = SNAPSHOT_DIRECTORY / f"{language}.txt", sorted({f"{line}\n" for line in lines})
        if check_only:
            expected = path.read_text("utf-8").splitlines(keepends=True)
            differences += difflib.unified_diff(expected, actual, path.name, "the current API", n=0)
        else:
            path.write_text("".join(actual), "utf-8")
    if differences:
        sys.stdout.writelines(differences)
        print("The API changed. If that is intended, run bindings/api/snapshot.py and commit the result.")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
