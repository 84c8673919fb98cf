"""A fingerprint of a text that stays the same when only its times or its tokens change."""

import hashlib
import re

_VOLATILE = re.compile(
    # A time of day, and the date that is written beside one.
    r"(?<![\d:])(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[t,\s]{1,3})?"
    r"\d\d?(?::\d\d){1,2}(?:[.,]\d{1,9})?(?:\s?[ap]m\b|z\b|[+-]\d\d:?\d\d)?"
    r"(?:[,\s]{1,3}\d{1,4}[-/.]\d\d?[-/.]\d{1,4})?"
    # Session ids, nonces, hashes and UUIDs: long, and with digits in them.
    r"|(?<![\w-])(?=[a-z_-]*+\d)(?:[0-9a-f-]{16,}+|[a-z0-9_]{16,}+)(?!\w)"
    # Seconds since 1970, and "generated in 0.042 s".
    r"|\b1\d{9}(?:\d{3}|\.\d+)?\b|\b\d{1,4}[.,]\d{2,12}\s?(?:ms|s|sec|seconds|segundos)\b"
)


def fingerprint(text: str) -> str:
    """Sixteen hex digits."""
    stable = "".join(_VOLATILE.sub("", text.lower()).split())
    return hashlib.blake2b(stable.encode(errors="replace"), digest_size=8).hexdigest()
