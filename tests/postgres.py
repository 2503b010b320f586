"""A throwaway PostgreSQL on loopback."""

import contextlib
import itertools
import os
import secrets
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from stack import own_ports

_SETTINGS = "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"


class Postgres:
    def __init__(self, programs, folder):
        self.password = secrets.token_hex(8)
        self.data = folder / "data"
        self._programs, self._folder, self._names = programs, folder, itertools.count()
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        (self._port,) = own_ports("postgres").values()
        (folder / "password").write_text(self.password)
        if self._user:
            shutil.chown(folder, self._user)
            shutil.chown(folder / "password", self._user)
        self._run("initdb", "-N", "-E", "UTF8", "-U", "moot", "-A", "md5", "--pwfile=password")

    def start(self):
        self._run("pg_ctl", "start", "-l", "log", "-o", f"-p {self._port} {_SETTINGS}")

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "fast")

    def new_database(self):
        """Its URL. It is a schema, which is far quicker to make and remove."""
        import psycopg

        name = f"moot{next(self._names)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as db:
            db.execute(f"CREATE SCHEMA {name}")
        return f"{self.url('postgres')}?options=-csearch_path%3D{name}"

    def url(self, name):
        return f"postgresql://moot:{self.password}@127.0.0.1:{self._port}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self.data, *arguments]
        done = subprocess.run(
            command, cwd=self._folder, user=self._user, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr


@contextlib.contextmanager
def postgres_server():
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if not (found[0] and find_spec("psycopg")):
        pytest.skip("PostgreSQL, or the `postgres` extra, is not installed")
    with tempfile.TemporaryDirectory(prefix="folkmoot-postgres-") as folder:
        server = Postgres(Path(found[0]).resolve().parent, Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()
