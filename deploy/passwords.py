"""Makes the passwords of PostgreSQL and of NATS's routes, once, in a folder for each reader."""

import secrets
import sys
from pathlib import Path

from folkmoot.project.files import write_private

NODES = ("nats-1:6222", "nats-2:6222", "nats-3:6222")

folder = Path(sys.argv[1])


def password(name: str) -> str:
    if not (path := folder / name).exists():
        write_private(path, secrets.token_hex(32).encode())
    return path.read_text()


password("postgres/password")
auditor, reader, route = map(password, ("auditor/password", "reader/password", "nats/password"))
files = {
    "auditor/pgpass": f"*:*:folkmoot:auditor:{auditor}\n",
    "reader/pgpass": f"*:*:folkmoot:reader:{reader}\n",
    "postgres/roles.sql": (
        f"CREATE ROLE auditor LOGIN PASSWORD '{auditor}';\n"
        f"CREATE ROLE reader LOGIN PASSWORD '{reader}' IN ROLE pg_read_all_data;\n"
        "CREATE DATABASE folkmoot OWNER auditor;\n"
    ),
    "nats/routes.conf": (
        f"authorization: {{user: route, password: '{route}'}}\n"
        f"routes: {[f'nats://route:{route}@{node}' for node in NODES]}\n"
    ),
}
for name, text in files.items():
    write_private(folder / name, text.encode())
