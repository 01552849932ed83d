"""Builds or installs each program on first use, and returns its command line."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from options import ROOT, TARGET, WORK, Options

SUNAT_SDK = "facturacion-electronica-sunat-sdk"
# Each peer has its own environment, so that pinned versions and imports do not affect the others.
PEERS = {
    "zeep": ("with_zeep.py", "zeep==5.0.0", "cryptography==51.0.1"),
    "django-afip": ("with_django_afip.py", "django-afip==14.1.0"),
    "facturador-afip": ("with_facturador_afip.py", "facturador-afip==0.1.0"),
    "@arcasdk/core": ("with_arcasdk.cjs", "@arcasdk/core@2.0.2"),
    SUNAT_SDK: ("with_sunat_sdk.py", f"{SUNAT_SDK}==1.0.0rc9"),
    "arca-factura-pdf": ("with_arca_factura_pdf.py", "arca-factura-pdf==0.1.0"),
}
NODE = WORK / "node"
KOTLIN_LIBRARIES = ROOT / "kotlin/generated/native"

Command = list[str | Path]


def run_command(*command: str | Path) -> None:
    bindgen = {"UNIFFI_BINDGEN": str(TARGET / "debug/uniffi-bindgen")}
    subprocess.run(command, cwd=ROOT, env=os.environ | bindgen, stdout=sys.stderr, check=True)


def create_environment(name: str, *requirements: str | Path) -> Path:
    """Returns the interpreter of a virtual environment with `requirements` installed."""
    python, stamp = WORK / name / "bin/python", WORK / name / "installed"
    if not stamp.exists() or stamp.read_text() != repr(requirements):
        run_command(sys.executable, "-m", "venv", "--clear", "--without-pip", WORK / name)
        run_command(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", *requirements)
        stamp.write_text(repr(requirements))
    return python


@cache
def build_binaries(options: Options) -> Path:
    if options.build:
        targets = ("--bin", "talonario", "--bin", "measure")
        run_command("cargo", "build", "--locked", "--workspace", "--profile", options.profile, *targets)
    return TARGET / ("debug" if options.profile == "dev" else options.profile)


@cache
def build_app_libraries(options: Options) -> Path:
    """Returns the directory of the libraries that Kotlin and Swift link."""
    cargo = ("cargo", "build", "--locked")
    if options.profile == "dev":
        run_command(*cargo, "--workspace")
        return TARGET / "debug"
    run_command(*cargo, "--workspace", "--bin", "uniffi-bindgen")
    run_command("bindings/build-small")
    return TARGET / "small"


def build_python_command(options: Options) -> Command:
    name, wheels = f"talonario-{options.profile}", WORK / "wheels"
    if options.build:
        for directory in (wheels, WORK / name):
            shutil.rmtree(directory, ignore_errors=True)
        maturin = create_environment("maturin", "maturin==1.17.3").with_name("maturin")
        openssl = () if options.profile == "dev" else ("bindings/build-openssl",)
        run_command(*openssl, maturin, "build", "--locked", "--profile", options.profile, "--out", wheels)
        create_environment(name, *wheels.iterdir())
    return [WORK / name / "bin/python", ROOT / "python/benchmarks/driver.py"]


def build_kotlin_command(options: Options) -> Command:
    if options.build:
        run_command("kotlin/generate", build_app_libraries(options) / "libtalonario.so")
        run_command("mvn", "-B", "-q", "-f", "kotlin", "test-compile", "dependency:build-classpath")
    built = ROOT / "kotlin/target"
    classes = f"{built}/classes:{built}/test-classes:{(built / 'classpath').read_text()}"
    return ["java", "--enable-native-access=ALL-UNNAMED", "-cp", classes, "talonario.BenchmarkDriverKt"]


def build_swift_command(options: Options) -> Command:
    toolchain, configuration = ROOT / "swift/toolchain", "debug" if options.profile == "dev" else "release"
    program = ROOT / "swift/.build" / configuration / "BenchmarkDriver"
    if options.build:
        run_command("swift/generate", build_app_libraries(options) / "libtalonario.a")
        # SwiftPM does not relink when only the library changes.
        program.unlink(missing_ok=True)
        run_command(
            toolchain,
            "swift",
            "build",
            "--package-path",
            "swift",
            "-c",
            configuration,
            "--product",
            program.name,
        )
    return [toolchain, program]


def build_peer_command(name: str) -> Command:
    script, *requirements = PEERS[name]
    path = Path(__file__).with_name("peers") / script
    if path.suffix == ".py":
        return [create_environment(name, *requirements), path]
    run_command(
        "npm", "install", "--silent", "--prefer-offline", "--ignore-scripts", "--prefix", NODE, *requirements
    )
    return ["node", path]


@cache
def build_driver_command(name: str, options: Options) -> Command:
    if name == "Rust":
        return [build_binaries(options) / "measure", "driver"]
    builders = {"Python": build_python_command, "Kotlin": build_kotlin_command, "Swift": build_swift_command}
    return build_peer_command(name) if name in PEERS else builders[name](options)
