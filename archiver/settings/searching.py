"""The settings for full-text search."""

import re

from pydantic import Field, field_validator

from archiver.settings.section import Section

_ADDRESS = re.compile(
    r"https?://([^/\s\[\]]*@)?([\w.-]+|\[[0-9a-f:]+\])(:(?P<port>\d+))?(/[a-z0-9][a-z0-9_.-]*)?/?",
    re.ASCII,
)


class Weights(Section):
    """The weight of each part of a score. A word outside a menu also scores as body."""

    body: float = Field(1, ge=0)
    menus: float = Field(0.2, ge=0)
    title: float = Field(0.6, ge=0)
    headings: float = Field(0.2, ge=0)
    meta: float = Field(0.2, ge=0)
    anchors: float = Field(0.7, ge=0)
    host: float = Field(0.4, ge=0)
    path: float = Field(0.2, ge=0)
    exact: float = Field(0.5, ge=0)
    proximity: float = Field(0.4, ge=0)
    whole_title: float = Field(2, ge=0)


class SearchSettings(Section):
    """Full-text search."""

    url: str | None = Field(
        None,
        description="An OpenSearch address, ending in the name of an index for this archive alone "
        "(`archiver` if it has none). Unset, the index is Tantivy in the archive's folder.",
        examples=["http://search.example:9200/archive"],
    )
    shards: int = Field(
        1,
        ge=1,
        description="The number of OpenSearch shards. Double it as the index grows, and the "
        "next `index` splits them.",
    )
    replicas: int = Field(1, ge=0, description="The number of OpenSearch replicas of each shard.")
    timeout: float = Field(30, gt=0, description="Seconds to wait for a response from OpenSearch.")
    weights: Weights = Field(
        default_factory=Weights,
        description="The weight of a word in each field, and the bonuses for exact spelling, for "
        "nearby words, and for a query that is a whole title. A change applies at once.",
    )
    pagerank: float = Field(
        0.15,
        ge=0,
        le=10,
        description="The share by which the highest PageRank raises a score. "
        "A change applies after the next `index`.",
    )
    persistence: float = Field(
        0.1,
        ge=0,
        le=10,
        description="The same, for the page with the most versions and the longest life.",
    )
    synonyms: str | None = Field(
        None,
        description="A file, relative to the archive's folder, with words that mean the same on "
        "each line, separated by commas.",
        examples=["synonyms.txt"],
    )
    model: str | None = Field(
        None,
        description="An embedding model, as a hub name or a folder. It turns on search by meaning "
        "after the next `index`, and needs the `meaning` extra.",
        examples=["ibm-granite/granite-embedding-107m-multilingual"],
    )
    model_crawls: list[str] = Field(
        [],
        description="The crawls or series whose pages can be found by meaning. Empty means all.",
    )
    stop_words: str | None = Field(
        None,
        description="A file of words that need not match, outside quotes. Unset, they are the "
        "built-in lists for English and for the national languages.",
        examples=["stop-words.txt"],
    )

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url and not ((found := _ADDRESS.fullmatch(url)) and int(found["port"] or 0) < 2**16):
            raise ValueError("Write it like http://host:9200/archive, with the index in lower case")
        return url or None
