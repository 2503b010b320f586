import ssl

import pytest
from cryptography import x509
from nodes import Node
from stack import Stack

from folkmoot.bus.connection import ADMIN, Bus
from folkmoot.bus.servers import Servers
from folkmoot.cli.operating.lineup import Lineup
from folkmoot.cli.operating.ports import choose_ports
from folkmoot.project.authority import issue_keys
from folkmoot.project.ca import Ca
from folkmoot.project.keys import login_file
from folkmoot.project.provision import provision_bus
from folkmoot.project.tls import NATS, certificate_files
from folkmoot.wire.errors import FolkmootError


@pytest.fixture
def project(tmp_path):
    project = Stack(tmp_path, "{version: 1, tls: true}").project
    issue_keys(project)
    return project


async def log_in(project, servers):
    async with Bus.open(servers, ADMIN, str(login_file(project, ADMIN)), patience=5):
        pass


async def test_a_local_server_takes_tls_and_only_under_its_certified_names(project, tmp_path):
    ca = Ca(project)
    ca.hosts = ["localhost"]
    ca.issue()
    choose_ports(project)
    Lineup(project).nats("nats-server", 0)
    node = Node(project.state / "nats")
    with (node.folder / "nats.conf").open("a") as settings:
        settings.write(f"http: '127.0.0.1:{node.ports['monitor']}'\n")
    node.start()
    try:
        await log_in(project, Servers.at(f"localhost:{project.port('nats')}", ca.pem))
        with pytest.raises(FolkmootError, match=r"not trusted: .* not valid for '127.0.0.1'"):
            await log_in(project, project.nats)
    finally:
        node.kill()


async def test_a_server_without_tls_or_without_peers_is_refused(project, tmp_path, monkeypatch):
    node = Node(tmp_path / "plain")
    node.configure((project.state / "nats" / "access.conf").read_text())
    node.start()
    try:
        with pytest.raises(FolkmootError, match="offers no TLS, and plain text is refused"):
            await log_in(project, Servers.at(node.url, Ca(project).pem))
        project.ca_file.unlink()
        monkeypatch.setenv("FOLKMOOT_NATS_URL", node.url)
        monkeypatch.setenv("FOLKMOOT_NATS_REPLICAS", "3")
        with pytest.raises(FolkmootError, match="cannot keep 3 replicas"):
            await provision_bus(project, wait=30)
    finally:
        node.kill()


def test_hosts_add_up_under_one_ca(project):
    stack, before = Stack(project.folder), Ca(project).pem
    Ca(project).issue(["Bus.Example."])
    made = stack.cli("keys", "tls", "--host", "10.0.0.7", "--json").json
    assert made["hosts"] == ["10.0.0.7", "127.0.0.1", "bus.example", "localhost"]
    assert project.ca_file.read_text() == before

    cert, key = certificate_files(project, NATS)
    ssl.create_default_context().load_cert_chain(cert, key)
    extensions = x509.load_pem_x509_certificate(cert.read_bytes()).extensions
    names = extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert [str(name.value) for name in names] == made["hosts"]
    assert key.stat().st_mode & 0o777 == 0o600
    with pytest.raises(FolkmootError, match="is no host"):
        Ca(project).issue(["nats://bus:4222"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_ca_is_read_however_it_was_saved(project, tmp_path, monkeypatch, encoding):
    (tmp_path / "ca.crt").write_text("Their CA ✓\n" + Ca(project).pem, encoding, newline="\r\n")
    monkeypatch.setenv("FOLKMOOT_NATS_CA", str(tmp_path / "ca.crt"))
    monkeypatch.setenv("FOLKMOOT_NATS_URL", "a:4222, tls://b:4222,")
    assert project.nats.urls == ("nats://a:4222", "tls://b:4222")
    assert len(project.nats.tls.get_ca_certs()) == 1


@pytest.mark.parametrize("urls", [",", "http://a", "nats://a:port", "nats://me:secret@a:99999"])
def test_a_bad_address_is_refused_without_its_password(urls):
    with pytest.raises(FolkmootError, match="is no address of NATS") as refused:
        Servers.at(urls)
    assert "secret" not in str(refused.value)


def test_one_setting_turns_tls_on_and_off(tmp_path, full):
    if not full:
        pytest.skip("it starts two stacks; run with --full")
    with Stack(tmp_path, "{version: 1, tls: true}") as stack:
        assert stack.status()["gateway"]["http"].startswith("https:")
        assert "TLS required" in (stack.project.logs / "nats.log").read_text()
        stack.write("folkmoot.yaml", "{version: 1, tls: false}")
        assert "cannot change while it runs" in stack.cli("apply").err
    with stack:
        assert stack.status()["gateway"]["http"].startswith("http:")
