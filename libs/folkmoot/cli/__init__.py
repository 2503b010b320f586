"""The `folkmoot` command."""

import os
import sys

from folkmoot.cli.commands import app
from folkmoot.cli.terminal import exit_code, explained, say


def main() -> None:
    try:
        app(prog_name="folkmoot")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except Exception as raised:
        if (error := explained(raised)) is None:
            raise
        say(f"error: {error}")
        sys.exit(exit_code(error))
