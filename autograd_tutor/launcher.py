"""Where the command starts. Importing `tutor` imports numba, which may be what is broken."""

import sys

from autograd_tutor import doctor
from autograd_tutor.console import run_command


def main() -> int:
    if sys.argv[1:2] == ["doctor"]:
        return run_command(doctor.run, sys.argv[2:])
    try:
        import tutor.cli
    except ImportError as error:
        print(f"autograd-tutor cannot start: {error}", file=sys.stderr)
        print("Run `autograd-tutor doctor` to see what to do.", file=sys.stderr)
        return 1
    return tutor.cli.main()
