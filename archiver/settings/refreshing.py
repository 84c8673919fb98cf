"""How known URLs are fetched again."""

from enum import StrEnum

from pydantic import Field, field_validator

from archiver.model.dates import parse_duration
from archiver.settings.section import Section


class Policy(StrEnum):
    """How a refresh shares its budget among pages."""

    UNIFORM = "uniform"
    PROPORTIONAL = "proportional"
    FRESHNESS = "freshness"
    AGE = "age"


class RefreshSettings(Section):
    """How known URLs are fetched again."""

    budget: int = Field(1000, ge=1, description="How many known URLs one refresh requests.")
    policy: Policy = Field(
        Policy.PROPORTIONAL,
        description="`proportional` captures the most versions, `freshness` keeps the most copies "
        "current, `age` keeps them least out of date, and `uniform` treats all alike.",
    )
    every: str = Field(
        "1 day",
        description="How often refreshes run, which the plan assumes. A job passes its own.",
    )
    floor: float = Field(
        0.1,
        ge=0,
        le=1,
        description="No live page gets less than this share of the mean visit rate.",
    )
    importance: float = Field(
        0, ge=0, le=1, description="Pages are weighted by their PageRank to this power."
    )
    full_every: int = Field(
        5,
        ge=1,
        description="One check of a URL in this many fetches the whole body, since a server may "
        "wrongly answer 304. With 1, no request is conditional.",
    )
    max_depth: int = Field(
        1, ge=0, description="The maximum links between a changed page and a new one."
    )

    @field_validator("every")
    @classmethod
    def _check_duration(cls, text: str) -> str:
        parse_duration(text)
        return text
