"""What all sections of the settings share."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Section(BaseModel):
    """One table of archive.toml. `init` and the manual print each field's description."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )


def _split(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _wrap(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


#: A list of single words, which may also be typed as "pt, br".
Words = Annotated[tuple[str, ...], BeforeValidator(_split)]
#: A list of any strings, which may also be typed as just one.
Texts = Annotated[tuple[str, ...], BeforeValidator(_wrap)]
