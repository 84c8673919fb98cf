"""How known URLs are fetched again."""

from enum import StrEnum

from pydantic import Field, field_validator

from archiver.model.dates import parse_duration
from archiver.settings.section import Section


class Policy(StrEnum):
    """How visits are shared among pages."""

    UNIFORM = "uniform"
    PROPORTIONAL = "proportional"
    FRESHNESS = "freshness"
    AGE = "age"


class RefreshSettings(Section):
    """How known URLs are fetched again."""

    budget: int = Field(1000, ge=1, description="How many known URLs one refresh asks for.")
    policy: Policy = Field(
        Policy.PROPORTIONAL,
        description="`proportional` catches the most versions, `freshness` keeps the most copies "
        "current, `age` keeps them least out of date, and `uniform` treats all alike.",
    )
    every: str = Field(
        "1 day",
        description="How often refreshes run, for the plan to count on. A job passes its own.",
    )
    floor: float = Field(
        0.1, ge=0, le=1, description="No live page gets less than this share of the mean visits."
    )
    importance: float = Field(
        0, ge=0, le=1, description="Pages are weighted by their PageRank to this power."
    )
    full_every: int = Field(
        5,
        ge=1,
        description="One check of a URL in this many asks for the whole body, since a server may "
        "wrongly answer 304. With 1, no request is conditional.",
    )
    max_depth: int = Field(
        1, ge=0, description="The most links between a changed page and a new one."
    )

    @field_validator("every")
    @classmethod
    def _is_a_duration(cls, text: str) -> str:
        parse_duration(text)
        return text
