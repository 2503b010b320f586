import subprocess
import sys


def test_help_imports_only_what_declares_the_commands():
    code = (
        "import sys, atexit; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "from folkmoot.cli import main; main()"
    )
    command = [sys.executable, "-c", code, "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Exit codes" in done.stdout
    loaded = {name.partition(".")[0] for name in done.stderr.split()}
    assert not loaded & {"asyncio", "google", "nacl", "nats", "orjson", "pydantic", "rich"}
