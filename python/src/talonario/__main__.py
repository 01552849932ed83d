"""The `talonario` program."""

import signal
import sys

from ._api.talonario import TalonarioError, run_program


def main() -> int:
    # Python's handler would not run until `run_program` returns.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        return run_program(["talonario", *sys.argv[1:]])
    except TalonarioError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
