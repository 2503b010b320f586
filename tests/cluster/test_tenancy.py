"""Joining a server that has an operator, a system account and a tenant of its own."""

import base64
import json
import os

import nats
import nkeys
import pytest
from nodes import Node
from stack import Stack

from folkmoot.wire.subjects import ROOT

CONFIG = "{version: 1, agents: {echo: {run: 'agents:echo', owner: one}}}"
AGENTS = """
    from folkmoot import Agent

    echo = Agent("echo")

    @echo.skill
    def repeat(word: str):
        return word
"""
FREE = {"subs": -1, "data": -1, "payload": -1}
ROOMY = {**FREE, "conn": -1, "imports": -1, "exports": -1, "wildcards": True}


def key(kind):
    return nkeys.from_seed(nkeys.encode_seed(os.urandom(32), kind))


def public(pair):
    return pair.public_key.decode()


def jwt(issuer, subject, **claims):
    def b64(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    body = {
        "iat": 1,
        "iss": public(issuer),
        "sub": public(subject),
        "nats": claims | {"version": 2},
    }
    parts = ({"typ": "JWT", "alg": "ed25519-nkey"}, body)
    signed = b".".join(b64(json.dumps(part).encode()) for part in parts)
    return (signed + b"." + b64(issuer.sign(signed))).decode()


class Landlord:
    def __init__(self, folder, strict=False, **settings):
        operator, signing = key(nkeys.PREFIX_BYTE_OPERATOR), key(nkeys.PREFIX_BYTE_OPERATOR)
        self.node, accounts = Node(folder / "theirs"), {}
        for name, limits in (("system", {}), ("tenant", {"disk_storage": -1, "streams": -1})):
            account, signer = key(nkeys.PREFIX_BYTE_ACCOUNT), key(nkeys.PREFIX_BYTE_ACCOUNT)
            claims = {"limits": ROOMY | limits, "signing_keys": [public(signer)]}
            accounts[public(account)] = jwt(signing, account, type="account", **claims)
            user = key(nkeys.PREFIX_BYTE_USER)
            login = jwt(signer, user, type="user", issuer_account=public(account), **FREE)
            (folder / f"{name}.creds").write_text(
                f"-----BEGIN NATS USER JWT-----\n{login}\n------END NATS USER JWT------\n\n"
                f"-----BEGIN USER NKEY SEED-----\n{user.seed.decode()}\n"
                "------END USER NKEY SEED------\n"
            )
        (folder / "signing.nk").write_text(signing.seed.decode() + "\r\n", encoding="utf-16")
        claims = {"signing_keys": [public(signing)], "strict_signing_key_usage": strict}
        self.node.configure(
            operator=jwt(operator, operator, type="operator", **claims),
            system_account=next(iter(accounts)),
            resolver_preload=accounts,
            **{"max_payload": 8 << 20, **settings},
        )
        self.stack = Stack(folder, CONFIG, {"FOLKMOOT_NATS_URL": self.node.url}, agents=AGENTS)

    def __enter__(self):
        self.node.start()
        return self

    def __exit__(self, *_):
        self.node.kill()

    def admit(self, signing="signing.nk"):
        flags = ("--signing-key", signing, "--system-creds", "system.creds", "--storage", "1GB")
        return self.stack.cli("keys", "join", *flags)

    def accounts(self):
        return {path.name: path.read_bytes() for path in self.node.folder.glob("accounts/*.jwt")}


async def test_a_project_runs_beside_another_tenant_and_leaves_it_alone(tmp_path):
    with Landlord(tmp_path) as landlord:
        login = str(tmp_path / "tenant.creds")
        tenant = await nats.connect(landlord.node.url, user_credentials=login)
        # Its stream has the name and the subjects of one of ours.
        await tenant.jsm().add_stream(name="MESSAGES", subjects=[f"{ROOT}.>"])
        await tenant.jetstream().publish(f"{ROOT}.theirs", b"theirs")
        before = landlord.accounts()

        assert landlord.admit().code == 0
        with landlord.stack as stack:
            task = stack.run("repeat", "hello")
            assert task["output"] == "hello"
            assert stack.cli("keys", "revoke", "echo").code == 0

        assert len(before) == 2 and before.items() < landlord.accounts().items()
        assert (await tenant.jsm().stream_info("MESSAGES")).state.messages == 1
        assert tenant.stats["reconnects"] == 0
        await tenant.close()
        reserved = landlord.node.look("jsz?accounts=1")["account_details"]
        assert 10**9 in [account["reserved_storage"] for account in reserved]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"max_payload": 1 << 20}, "max_payload: 8MB"),
        ({"resolver": "MEMORY"}, "a full resolver"),
        ({"strict": True}, "strict signing key usage"),
    ],
)
def test_a_server_that_cannot_be_joined_is_told_apart(tmp_path, settings, said, full):
    if not full and "strict" not in settings:
        pytest.skip("one case stands for all, except with --full")
    with Landlord(tmp_path, **settings) as landlord:
        assert landlord.admit().code == 0
        refused = landlord.stack.cli("up", "--detach")
        landlord.stack.cli("down")
        assert (refused.code, said in refused.err) == (2, True), refused.err


def test_a_file_that_holds_no_signing_key_is_named_and_not_shown(tmp_path):
    refused = Landlord(tmp_path).admit(signing="system.creds")
    assert refused.code == 2
    assert "system.creds does not hold an operator's signing key" in refused.err
    assert "eyJ" not in refused.err
