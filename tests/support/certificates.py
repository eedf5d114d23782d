"""A certificate authority for tests of TLS."""

import datetime
import ipaddress
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID


@dataclass(frozen=True)
class Identity:
    """The paths of a PEM certificate and of its key, which is PKCS #8 with no password."""

    certificate: Path
    key: Path


class Authority:
    """A self-signed authority that keeps its files in `folder`. Trust it through `certificate`."""

    def __init__(self, folder, name="authority"):
        self._folder = Path(folder)
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _common_name(name)
        signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        extensions = [x509.BasicConstraints(ca=True, path_length=0), signs_certificates]
        self.certificate = self._sign(name, self._key, extensions).certificate

    def issue(self, name, hosts=("localhost", "127.0.0.1")):
        """An identity that a server at any of `hosts`, or a client, can present."""
        extensions = [
            x509.SubjectAlternativeName([_alternative_name(host) for host in hosts]),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ]
        return self._sign(name, ec.generate_private_key(ec.SECP256R1()), extensions)

    def _sign(self, name, key, extensions):
        now = datetime.datetime.now(datetime.UTC)
        day = datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(
            self._name,
            _common_name(name),
            key.public_key(),
            x509.random_serial_number(),
            now - day,
            now + day,
        )
        for extension in [*extensions, x509.SubjectKeyIdentifier.from_public_key(key.public_key())]:
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        identity = Identity(self._folder / f"{name}.crt", self._folder / f"{name}.key")
        pem = serialization.Encoding.PEM
        identity.certificate.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(pem))
        identity.key.write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )
        return identity


def _common_name(name):
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _alternative_name(host):
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
