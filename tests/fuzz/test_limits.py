import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from fuzz.limits import CASES


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_each_limit_holds_under_a_cap_on_memory_and_time(full):
    command = [sys.executable, "-m", "fuzz.limits", *["--full"] * full]
    settings = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    lines = subprocess.check_output(command, env=settings).splitlines()
    assert {each["case"]: each["outcome"] for each in map(json.loads, lines)} == {
        name: case.outcome for name, case in CASES.items() if full or not case.costly
    }
