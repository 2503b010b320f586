"""The `folkmoot` command."""

import atexit
import gc
import io
import os
import sys

from folkmoot.cli.commands import app


def main() -> None:
    # Most of a command's life is importing, which makes no garbage worth looking for.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # JSON is UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(prog_name="folkmoot")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except Exception as raised:
        from folkmoot.cli.terminal import exit_code, explained, say

        if (error := explained(raised)) is None:
            raise
        say(f"error: {error}")
        sys.exit(exit_code(error))
