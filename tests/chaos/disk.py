"""A disk for the stack's state that can be filled, without filling the machine's."""

import contextlib
import os
import resource
import shutil
import subprocess

import psutil

SIZE = "1g"


@contextlib.contextmanager
def own_disk(folder):
    """Where mounting is not allowed, the folder stays as it is."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={SIZE},mode=700", "chaos", folder]
    subprocess.run(mount, capture_output=True, check=False)
    try:
        yield
    finally:
        if folder.is_mount():
            subprocess.run(["umount", "--lazy", folder], check=True)


def full(folder, pids):
    return _filled(folder) if folder.is_mount() else _limited(pids)


@contextlib.contextmanager
def _filled(folder):
    with (ballast := folder / "ballast").open("wb", buffering=0) as file:
        with contextlib.suppress(OSError):
            os.posix_fallocate(file.fileno(), 0, int(shutil.disk_usage(folder).free * 0.99))
        with contextlib.suppress(OSError):
            file.seek(0, os.SEEK_END)
            while True:
                file.write(bytes(4096))
    try:
        yield
    finally:
        ballast.unlink()


@contextlib.contextmanager
def _limited(pids):
    """No file of these processes' may grow."""

    def limit(size):
        for pid in pids:
            with contextlib.suppress(psutil.NoSuchProcess):
                psutil.Process(pid).rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit(0)
    try:
        yield
    finally:
        limit(resource.RLIM_INFINITY)
