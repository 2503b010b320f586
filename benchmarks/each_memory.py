"""The client's peak memory in `run --each`, for a small file and for a large one.

Tasks are stored and not waited for, and each size has a fresh stack, so no backlog slows the next.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FOLKMOOT = [sys.executable, "-m", "folkmoot"]
ROW = '"' + "x" * 200 + '"\n'
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def measure(project: Path, rows: int) -> tuple[float, float]:
    """The client's peak resident MiB, and its seconds."""
    with (project / "rows.jsonl").open("w") as file:
        file.writelines(ROW for _ in range(rows))
    flags = ["--each", "rows.jsonl", "--output", "results.csv", "--no-wait"]
    began = time.perf_counter()
    with subprocess.Popen([*FOLKMOOT, "run", "fan_out", *flags], cwd=project) as client:
        _, status, usage = os.wait4(client.pid, 0)
    seconds = time.perf_counter() - began
    with (project / "results.csv").open() as results:
        if status or sum(1 for _ in results) != rows + 1:
            sys.exit(f"the run of {rows:,} rows did not finish")
    return usage.ru_maxrss * MAXRSS_BYTES / 2**20, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[10_000, 100_000])
    for rows in parser.parse_args().rows:
        with tempfile.TemporaryDirectory() as folder:
            project = Path(folder, "echo")
            shutil.copytree(
                Path(__file__).with_name("echo"), project, ignore=shutil.ignore_patterns(".*")
            )
            subprocess.run([*FOLKMOOT, "up", "--detach"], cwd=project, check=True)
            try:
                peak, seconds = measure(project, rows)
            finally:
                subprocess.run([*FOLKMOOT, "down"], cwd=project, check=True)
        print(f"{rows:>9,} rows  {peak:6.1f} MiB at the peak  {seconds:6.1f} s", flush=True)


if __name__ == "__main__":
    main()
