"""The JSON record of a crawl in the store."""

import dataclasses
import json

from archiver.errors import Damaged
from archiver.model.crawl import Crawl, CrawlKind, CrawlState


def encode(crawl: Crawl) -> bytes:
    return (json.dumps(dataclasses.asdict(crawl), indent=2) + "\n").encode()


def decode(key: str, data: bytes) -> Crawl:
    """`key` names the record in errors."""
    try:
        values = json.loads(data)
        kind, state = CrawlKind(values["kind"]), CrawlState(values["state"])
        return Crawl(**values | {"kind": kind, "state": state})
    except (ValueError, KeyError, TypeError):
        raise Damaged(f"{key} is not a crawl's record.") from None
