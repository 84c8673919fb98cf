"""Masks passwords in URLs before they are stored or shown."""

import re

#: After a scheme, all up to the host's last `@`. Elsewhere `name:password@`, where the password
#: may hold any character, since one that was not escaped is still a secret.
_USERINFO = re.compile(
    r"(?<![^\s\"'<,;|=/])(?!mailto:)[^\s\"'<,;|=/:]{0,200}+:(?!//|\d+/)\S{0,500}@"
    r"|(?<=://)[^\s/?#,;|]{1,500}@"
)


def mask_passwords(text: str) -> str:
    """`http://***@a.pt/` for `http://user:secret@a.pt/`, even in a malformed address."""
    return _USERINFO.sub("***@", text) if "@" in text else text
