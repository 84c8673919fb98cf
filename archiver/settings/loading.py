"""Reads the settings: archive.toml, then `ARCHIVER_*` variables, then `-s KEY=VALUE`."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from archiver.errors import UsageError
from archiver.settings import Settings
from archiver.settings.sites import CRAWL_KEYS, OWN_KEYS
from archiver.userfiles.text import read_bytes

FILE_NAME = "archive.toml"
_PREFIX = "ARCHIVER_"
_SECRET_KEYS = frozenset({"headers", "password_env"})
_PASSWORD = re.compile(r"(//[^/:@]*:).*@")


def load(path: Path, overrides: Mapping[str, Any]) -> Settings:
    """The settings in force. `overrides` maps dotted keys to values."""
    return validate(_read(path), overrides, path)


def validate(values: dict[str, Any], overrides: Mapping[str, Any], path: Path) -> Settings:
    """Apply the environment and the overrides to `values`, read from `path`, and validate them."""
    sources: dict[str, str] = {}
    given = [*_from_environment(), *((key, value, "-s") for key, value in overrides.items())]
    for key, value, source in given:
        assign(values, key, value)
        sources[key] = source
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise UsageError(
            "\n".join(_explain(problem, sources, path) for problem in error.errors())
        ) from None


def parse_override(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise UsageError(f"{text!r} is not a setting. Write it like: -s crawl.min_delay=2")
    return key.strip(), parse_value(value)


def parse_value(text: str) -> Any:
    """The value as TOML reads it, or else the text itself. A date stays text."""
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
    return _dates_as_text(value)


def known_keys() -> list[str]:
    return [f"{name}.{key}" for name, section in sections().items() for key in section.model_fields]


def sections() -> dict[str, type[BaseModel]]:
    kinds = {name: field.annotation for name, field in Settings.model_fields.items()}
    return {n: k for n, k in kinds.items() if isinstance(k, type) and issubclass(k, BaseModel)}


def _read(path: Path) -> dict[str, Any]:
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path} has the wrong encoding. Save it as UTF-8.") from None
    try:
        values: dict[str, Any] = _dates_as_text(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.{_toml_hint(text)}") from None
    return values


def _toml_hint(text: str) -> str:
    if "\0" in text:
        return " It has the wrong encoding. Save it as UTF-8."
    if any(quote in text for quote in "“”‘’"):
        return ' It holds curly quotes: change them to straight ones (").'
    if "\u00a0" in text:
        return " It holds no-break spaces: change them to plain spaces."
    return ' Text goes in quotes, as in url = "store", and decimals take a point, as in 0.5.'


def _dates_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _dates_as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_dates_as_text(item) for item in value]
    return value.isoformat() if hasattr(value, "isoformat") else value


def _from_environment() -> Iterator[tuple[str, Any, str]]:
    for name, text in os.environ.items():
        if name.startswith(_PREFIX) and "__" in name:
            yield name.removeprefix(_PREFIX).lower().replace("__", "."), parse_value(text), name


def assign(values: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key in nested tables."""
    *tables, name = key.split(".")
    for table in tables:
        if not isinstance(values.get(table), dict):
            values[table] = {}
        values = values[table]
    values[name] = value


def _explain(problem: ErrorDetails, sources: Mapping[str, str], path: Path) -> str:
    key = ".".join(str(part) for part in problem["loc"] if not isinstance(part, int))
    related = (given for given in sources if f"{given}.".startswith(f"{key}."))
    given = next(related, None)
    where = f"given by {sources[given]}" if given else f"in {path}"
    if problem["type"] == "extra_forbidden":
        key = given or key
        keys = known_keys()
        if problem["loc"][0] == "sites":
            keys = [f"sites.{problem['loc'][1]}.{name}" for name in (*CRAWL_KEYS, *OWN_KEYS)]
        name = key.rpartition(".")[2]
        near = [k for k in keys if k.endswith(f".{name}")] or difflib.get_close_matches(key, keys)
        fix = f"Did you mean {near[0]}?" if near else "The comments in archive.toml list them all."
        return f"There is no setting {key} ({where}). {fix}"
    if problem["type"] == "missing":
        return f"The setting {'archive.contact' if key == 'archive' else key} is missing {where}."
    cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
    is_hidden = isinstance(problem["input"], dict) or _SECRET_KEYS.intersection(problem["loc"])
    shown = "" if is_hidden else f" = {problem['input']!r}"
    shown = _PASSWORD.sub(r"\1***@", shown)
    return f"The setting {key}{shown} ({where}) is wrong. {cause[:1].upper()}{cause[1:]}."
