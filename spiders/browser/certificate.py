"""The certificate with which the recording proxy answers for every https site."""

import hashlib
import ssl
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from functools import cache
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class ProxyCertificate(NamedTuple):
    """A self-signed certificate, whose key lasts as long as this process."""

    context: ssl.SSLContext
    #: The hash of the public key, in the form in which Chromium is told to trust it.
    fingerprint: str


@cache
def proxy_certificate() -> ProxyCertificate:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=archiver recording proxy")
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=1),
        not_valid_after=now + timedelta(days=365),
    ).sign(key, hashes.SHA256())
    pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with NamedTemporaryFile(buffering=0) as file:
        file.write(key.private_bytes(pem, pkcs8, serialization.NoEncryption()))
        file.write(certificate.public_bytes(pem))
        context.load_cert_chain(file.name)
    public_key = key.public_key().public_bytes(
        serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    return ProxyCertificate(context, b64encode(hashlib.sha256(public_key).digest()).decode())
