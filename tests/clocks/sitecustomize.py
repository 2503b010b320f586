"""On PYTHONPATH, this sets a process's wall clock wrong by the seconds in a file.

The file is in the folder that SKEWS names, under the process's id, or else `all`.
"""

import contextlib
import os
import threading
import time
from pathlib import Path

true_ns, skew_ns = time.time_ns, 0


def look():
    global skew_ns  # noqa: PLW0603
    for name in (str(os.getpid()), "all"):
        with contextlib.suppress(OSError, ValueError):
            skew_ns = int(float(Path(os.environ["SKEWS"], name).read_text()) * 1e9)
            return
    skew_ns = 0


def keep_looking():
    while True:
        time.sleep(0.25)
        look()


look()
threading.Thread(target=keep_looking, daemon=True).start()
time.time_ns = lambda: true_ns() + skew_ns
time.time = lambda: time.time_ns() / 1e9
