"""How the time of one `parallel` grows with its list: 1,000 items, and then ten times as many."""

import shutil
import tempfile
import time
from pathlib import Path

import uvloop
from fan_out import command

import folkmoot

SIZES = (1000, 10_000)


async def measure(folder: Path) -> list[float]:
    took = []
    async with folkmoot.connect(folder) as moot:
        for size in (200, *SIZES):  # The first warms up.
            items = [str(n) for n in range(size)]
            began = time.perf_counter()
            assert (await moot.run("over", items)).output == items
            took.append(time.perf_counter() - began)
    return took[1:]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(Path(__file__).with_name("echo"), Path(scratch, "echo"))
        command(folder, "up", "--detach")
        try:
            took = uvloop.run(measure(folder))
        finally:
            command(folder, "down")
    for size, seconds in zip(SIZES, took, strict=True):
        print(f"{size:6,} items {seconds:6.1f} s")
    print(f"ratio {took[1] / took[0]:.1f}")


if __name__ == "__main__":
    main()
