"""How long `--help` and `up` take, and what a stack with nothing to do costs."""

import argparse
import json
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import psutil
from fan_out import command


def seconds(folder: Path, *arguments: str) -> float:
    began = time.perf_counter()
    command(folder, *arguments)
    return time.perf_counter() - began


def cpu_seconds(process: psutil.Process) -> float:
    """The kernel's own count, as `cpu_times` moves in hundredths of a second."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    exact = sum(int(each.read_text().split()[0]) for each in threads) / 1e9
    return exact or sum(process.cpu_times()[:2])


def idle(folder: Path, watched: float) -> dict[str, float]:
    """Each process's share of a core."""
    listed = json.loads(command(folder, "status", "--json"))["processes"]
    processes = {each["name"]: psutil.Process(each["pid"]) for each in listed}
    processes["supervisor"] = processes["nats"].parent()
    time.sleep(5)
    before = {name: cpu_seconds(each) for name, each in processes.items()}
    time.sleep(watched)
    return {name: (cpu_seconds(each) - before[name]) / watched for name, each in processes.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="to watch the idle stack for")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(Path(__file__).with_name("echo"), Path(scratch, "echo"))
        print(f"--help    {statistics.median(seconds(folder, '--help') for _ in range(11)):.2f} s")
        try:
            print(f"up, new   {seconds(folder, 'up', '--detach'):.1f} s")
            command(folder, "down")
            print(f"up, again {seconds(folder, 'up', '--detach'):.1f} s")
            shares = idle(folder, asked.seconds)
        finally:
            command(folder, "down")
    for name, share in {**shares, "all": sum(shares.values())}.items():
        print(f"idle: {name:12} {share:.2%} of a core")


if __name__ == "__main__":
    main()
