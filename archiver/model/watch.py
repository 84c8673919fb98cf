"""A watched page, who is told of its changes, and what they have yet to be told."""

import re
from dataclasses import dataclass
from datetime import timedelta
from email.utils import parseaddr
from typing import Self
from urllib.parse import urlsplit

import ada_url

from archiver.errors import UsageError
from archiver.model.dates import parse_duration, to_datetime, to_timestamp
from archiver.urls import typed_url, typed_url_with_userinfo

MAX_ADDRESS = 2000
_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_MAILBOX = re.compile(rf"[\w#$%&'*+/^~-]+(?:\.[\w#$%&'*+/^~-]+)*@{_LABEL}(?:\.{_LABEL})*", re.ASCII)


def mailbox(typed: str) -> str:
    """`a@b.pt`, from that or from `Ana <a@b.pt>`."""
    is_plain = len(typed) <= 320 and typed.isprintable() and typed.count("@") == 1
    name, _, domain = parseaddr(typed.strip().removeprefix("mailto:"))[1].rpartition("@")
    try:
        address = f"{name}@{domain.lower().encode('idna').decode()}"
    except UnicodeError:
        address = ""
    if is_plain and _MAILBOX.fullmatch(address):
        return address
    raise UsageError(f"{typed[:100]!r} is not an e-mail address. Write it like ana@example.pt.")


@dataclass(frozen=True, slots=True)
class Recipient:
    """A webhook's URL, or an e-mail address."""

    address: str
    #: The operator gave it in a shell, so it may be in the library's own network.
    is_trusted: bool = False

    @classmethod
    def webhook(cls, typed: str, *, is_trusted: bool) -> Self:
        """No message repeats the address, since it is often the webhook's only secret."""
        typed = typed.strip()
        is_web = typed.lower().startswith(("http://", "https://")) and len(typed.split()) == 1
        if not (is_web and len(typed) <= MAX_ADDRESS and ada_url.check_url(typed)):
            raise UsageError("Write the webhook's whole address, like https://chat.example/hook.")
        if typed_url_with_userinfo(typed) != typed_url(typed):
            raise UsageError("A webhook's address cannot have a name and password in it.")
        return cls(typed_url(typed), is_trusted)

    @property
    def is_webhook(self) -> bool:
        return self.address.startswith(("http://", "https://"))

    @property
    def label(self) -> str:
        """What may be shown of it."""
        return "{}://{}/…".format(*urlsplit(self.address)) if self.is_webhook else self.address


@dataclass(frozen=True, slots=True)
class CaptureName:
    """Names a capture in a way that outlasts `rebuild` and `compact`."""

    url: str
    at: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Delivery:
    """A change that a recipient has yet to be told of. The text is read when it is sent."""

    id: str
    address: str
    old: CaptureName
    new: CaptureName
    created: str
    #: When to try next.
    due: str
    tries: int = 0
    error: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Watch:
    """A page that is captured on a schedule. One that was removed has only its id."""

    id: str
    url: str = ""
    every: str = "1d"
    #: A CSS selector for the parts of the page that do not count.
    ignore: str = ""
    recipients: tuple[Recipient, ...] = ()
    author: str = ""
    checked: str | None = None
    #: Why the latest check gave no text to compare.
    problem: str = ""
    #: The latest capture that had a text.
    seen: CaptureName | None = None
    changed: str | None = None
    #: Oldest first.
    deliveries: tuple[Delivery, ...] = ()
    #: How many deliveries were given up.
    undelivered: int = 0

    @property
    def next_check(self) -> str:
        """Empty if it was never checked."""
        if not self.checked:
            return ""
        every = timedelta(seconds=parse_duration(self.every))
        # A little early, as a job is, in case cron starts a second too soon.
        early = min(every / 20, timedelta(minutes=5))
        return to_timestamp(to_datetime(self.checked) + every - early)

    @property
    def next_deliveries(self) -> list[Delivery]:
        """The oldest for each recipient. The others wait behind it."""
        return list({each.address: each for each in reversed(self.deliveries)}.values())

    @property
    def next_work(self) -> str:
        return min([self.next_check, *(each.due for each in self.next_deliveries)])
