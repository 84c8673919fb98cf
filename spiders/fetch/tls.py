"""TLS over memory buffers. asyncio's own layer allocates 256 KB for every connection."""

import ssl
from contextlib import suppress
from functools import cache

_RECORD = 16 * 1024
# ssl.OP_LEGACY_SERVER_CONNECT, which has no name before Python 3.12.
_LEGACY_SERVER_CONNECT = 0x4
#: OpenSSL's reasons for refusing a server that uses a current version of TLS in an obsolete way.
OBSOLETE_REASONS = frozenset(
    {"UNSAFE_LEGACY_RENEGOTIATION_DISABLED", "DH_KEY_TOO_SMALL", "WRONG_SIGNATURE_TYPE"}
)


@cache
def _context(*, verify: bool) -> ssl.SSLContext:
    if verify:
        context = ssl.create_default_context()
    else:
        # Neglected sites are the likeliest to vanish, so accept any version and cipher.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
        context.options |= _LEGACY_SERVER_CONNECT
    context.set_alpn_protocols(["http/1.1"])
    return context


class TlsSession:
    """One TLS session. Its methods raise `ssl.SSLError`. After each, send `outgoing()`."""

    def __init__(self, host: str, *, verify: bool) -> None:
        self.is_established = False
        #: The server has sent close_notify.
        self.is_closed = False
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._session = _context(verify=verify).wrap_bio(
            self._incoming, self._outgoing, server_hostname=host.rstrip(".")
        )

    @property
    def is_obsolete(self) -> bool:
        """Whether the agreed version or cipher is one that a verified session does not offer."""
        cipher = self._session.cipher()
        current = {each["name"] for each in _context(verify=True).get_ciphers()}
        is_old = self._session.version() in ("SSLv3", "TLSv1", "TLSv1.1")
        return is_old or (cipher is not None and cipher[0] not in current)

    def handshake(self, data: bytes) -> None:
        self._incoming.write(data)
        with suppress(ssl.SSLWantReadError):
            self._session.do_handshake()
            self.is_established = True

    def decrypt(self, data: bytes) -> bytes:
        self._incoming.write(data)
        pieces = []
        with suppress(ssl.SSLWantReadError):
            while piece := self._session.read(_RECORD):
                pieces.append(piece)
            self.is_closed = True
        return b"".join(pieces)

    def encrypt(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self._session.write(rest) :]

    def outgoing(self) -> bytes:
        return self._outgoing.read()
