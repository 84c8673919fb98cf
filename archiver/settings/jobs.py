"""Recurring jobs."""

from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from archiver.model.dates import parse_duration
from archiver.settings.section import Section, Texts


class JobSettings(Section):
    """A recurring job, which `archiver run-due` runs."""

    command: Literal["crawl", "refresh", "verify", "index", "report", "partition"] = Field(
        description="`crawl`, `refresh`, `verify`, `index`, `report` or `partition`."
    )
    every: str = Field(description='The time from one start to the next, such as "6h" or "1 week".')
    arguments: Texts = Field((), description="The command's arguments, each as one string.")
    settings: dict[str, Any] = Field({}, description="Settings that apply only to this job.")
    alongside: bool = Field(
        False, description="Lets the other jobs run meanwhile. Set it on a job that takes days."
    )

    @field_validator("every")
    @classmethod
    def _check_duration(cls, text: str) -> str:
        parse_duration(text)
        return text

    @field_validator("settings")
    @classmethod
    def _flatten_keys(cls, settings: dict[str, Any]) -> dict[str, Any]:
        # TOML reads an unquoted crawl.max_depth as a table inside a table.
        dotted: dict[str, Any] = {}
        for key, value in settings.items():
            is_section = isinstance(value, dict) and "." not in key
            dotted |= {f"{key}.{k}": v for k, v in value.items()} if is_section else {key: value}
        return dotted

    @field_validator("arguments")
    @classmethod
    def _reject_crawl_option(
        cls, arguments: tuple[str, ...], info: ValidationInfo
    ) -> tuple[str, ...]:
        if info.data.get("command") in COLLECTING and any(
            argument.partition("=")[0] == "--crawl" for argument in arguments
        ):
            raise ValueError("leave out --crawl: each run is named after its job and its time")
        return arguments


#: The commands that make a crawl.
COLLECTING = ("crawl", "refresh")
