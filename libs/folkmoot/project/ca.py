"""The project's private CA, which vouches for its NATS servers, its gateway and its auditor."""

import ipaddress
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from folkmoot.project import files
from folkmoot.project.authority import Authority
from folkmoot.project.folder import LOOPBACK, Project
from folkmoot.project.tls import NATS, certificate_files
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import AUDITOR, GATEWAY

HOLDERS = (NATS, GATEWAY, AUDITOR)

_CA_LIFE, _LIFE, _RENEW_WITHIN = timedelta(days=20 * 365), timedelta(days=397), timedelta(days=90)
_HOST = re.compile(r"(\*\.)?([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_CA_NAME = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "Folkmoot project CA")])


class Ca:
    def __init__(self, project: Project) -> None:
        """It is made if there is none, and from then on the project's clients insist on TLS."""
        authority = Authority(project)
        authority.found()
        self._project = project
        self._file = project.state / "authority" / "ca-certificate.json"
        saved = files.load(self._file) or {}
        if saved and not self._file.with_name("ca.json").exists():
            message = f"{self._file.with_name('ca.json')} is missing, so nothing can be certified"
            raise FolkmootError(Code.BAD_CONFIG, message, "Restore it from a backup.")
        # One bit short of the curve's size, so that every secret is a valid key.
        number = (int.from_bytes(authority.secret("ca")) >> 1) + 1
        self._key = ec.derive_private_key(number, ec.SECP256R1())
        self.hosts: list[str] = saved.get("hosts", [LOOPBACK, "localhost"])
        self.pem: str = saved.get("certificate") or self._certify_itself()
        self._save()
        files.write_private(project.ca_file, self.pem.encode())

    def issue(self, hosts: Iterable[str] = ()) -> datetime:
        """New certificates, for the hosts so far and for these. Return when they expire."""
        self.hosts = sorted({*self.hosts, *map(_spelled, hosts)})
        self._save()
        return min(self._certify(holder) for holder in HOLDERS)

    def renew(self) -> None:
        """Replace the certificates if any is missing, or near its end."""
        if min(map(self._expiry, HOLDERS)) < datetime.now(UTC) + _RENEW_WITHIN:
            self.issue()

    def _expiry(self, holder: str) -> datetime:
        cert, key = certificate_files(self._project, holder)
        if not (cert.exists() and key.exists()):
            return datetime.now(UTC)
        try:
            return x509.load_pem_x509_certificate(cert.read_bytes()).not_valid_after_utc
        except ValueError:
            return datetime.now(UTC)

    def _save(self) -> None:
        files.save(self._file, {"certificate": self.pem, "hosts": self.hosts})

    def _certify_itself(self) -> str:
        usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        draft = (
            self._draft(_CA_NAME, self._key, _CA_LIFE)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(usage, critical=True)
        )
        return draft.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM).decode()

    def _certify(self, holder: str) -> datetime:
        key = ec.generate_private_key(ec.SECP256R1())
        # Only NATS's can open a route, over which every account's messages pass.
        uses = [
            ExtendedKeyUsageOID.SERVER_AUTH,
            *[ExtendedKeyUsageOID.CLIENT_AUTH] * (holder == NATS),
        ]
        certificate = (
            self._draft(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, holder)]), key, _LIFE)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(x509.ExtendedKeyUsage(uses), critical=False)
            .add_extension(x509.SubjectAlternativeName(map(_name, self.hosts)), critical=False)
            .sign(self._key, hashes.SHA256())
        )
        cert_file, key_file = certificate_files(self._project, holder)
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        cert_file.unlink(missing_ok=True)  # A crash must not leave it beside another's key.
        files.write_private(key_file, private)
        files.write_private(cert_file, certificate.public_bytes(Encoding.PEM))
        return certificate.not_valid_after_utc

    def _draft(
        self, name: x509.Name, key: ec.EllipticCurvePrivateKey, life: timedelta
    ) -> x509.CertificateBuilder:
        public, start = key.public_key(), datetime.now(UTC) - timedelta(hours=1)  # Clocks differ.
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        serial = x509.random_serial_number()
        return (
            x509.CertificateBuilder(_CA_NAME, name, public, serial, start, start + life)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
            .add_extension(issuer, critical=False)
        )


def _spelled(host: str) -> str:
    try:
        return str(ipaddress.ip_address(host.strip().strip("[]")))
    except ValueError:
        name = host.strip().lower().removesuffix(".")
    if len(name) > 253 or not _HOST.fullmatch(name):
        remedy = "Give a DNS name in ASCII, or an IP address, with no scheme or port."
        raise FolkmootError(Code.INVALID_INPUT, f"{host[:80]!r} is no host", remedy)
    return name


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
