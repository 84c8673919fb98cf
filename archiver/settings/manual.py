"""The settings written out with their descriptions: as archive.toml, and as a manual page."""

import json
import textwrap
from collections.abc import Mapping
from typing import Any

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from archiver.settings.jobs import JobSettings
from archiver.settings.loading import assign, sections
from archiver.settings.section import Section
from archiver.settings.sites import CRAWL_KEYS, OWN_KEYS, SiteSettings, by_site_name

_PREAMBLE = """\
# The settings of this archive. A commented line shows a default, or an example where there is none.
# For one run, override any of them with: archiver -s crawl.min_delay=2 ...
"""
_JOBS = """
# Recurring jobs, which `archiver run-due` runs. Each has a table of its own.
# [jobs.news]
# command = "crawl"
# every = "1 day"
# arguments = ["news-sites.txt", "--scope", "site", "--series", "news"]
# settings = {"crawl.max_depth" = 2}
"""
_SITES = """\
# Settings for one host and all under it. `archiver sites` and the console can give them too.
# [sites."example.pt"]
# min_delay = 10
# reason = "Their server is slow."
"""
_INTRODUCTION = """\
# Settings

An archive is a folder with an `archive.toml`. A command takes the folder given with `-C`, else
`$ARCHIVER_HOME`, else the current folder. Paths in the settings are relative to it.

| To change a setting | Write | Overrides |
|---|---|---|
| permanently | `min_delay = 2` under `[crawl]` in `archive.toml` | the default |
| in one environment | `ARCHIVER_CRAWL__MIN_DELAY=2` | the file |
| for one run | `archiver -s crawl.min_delay=2 crawl ...` | both |

A value is read as TOML, or else as text. An unknown key or a wrong value stops the command with
exit status 2. `make docs` writes this page from the descriptions in `archiver/settings/`.
"""


def toml_value(value: Any) -> str:
    value = to_jsonable_python(value)
    if isinstance(value, dict):
        pairs = (f"{toml_value(k)} = {toml_value(v)}" for k, v in value.items() if v is not None)
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def commented_toml(chosen: Mapping[str, Any]) -> str:
    """A whole archive.toml, in which only the `chosen` dotted keys are in force."""
    values: dict[str, Any] = {}
    for dotted, value in chosen.items():
        assign(values, dotted, value)
    lines = [_PREAMBLE]
    for name, section in sections().items():
        lines += ["", *_comment(section.__doc__), f"[{name}]"]
        for key, field in section.model_fields.items():
            lines += ["", *_comment(field.description)]
            if values.get(name, {}).get(key) is not None:
                lines.append(f"{key} = {toml_value(values[name][key])}")
            else:
                example = field.examples[0] if field.examples else ""
                lines.append(f"# {key} = {_default(field) or toml_value(example)}")
        lines.append("")
    named = {"sites": by_site_name(values.get("sites", {})), "jobs": values.get("jobs", {})}
    for kind, tables in named.items():
        for name, table in tables.items():
            lines.append(f"[{kind}.{toml_value(name)}]")
            lines += [f"{key} = {toml_value(value)}" for key, value in table.items()]
    return "\n".join([*lines, "", _SITES, _JOBS.lstrip()])


def markdown() -> str:
    lines = [_INTRODUCTION]
    named: dict[str, type[Section]] = {'sites."HOST"': SiteSettings, "jobs.NAME": JobSettings}
    for name, section in (sections() | named).items():
        lines += [f"## `[{name}]`", "", " ".join((section.__doc__ or "").split()), ""]
        fields = section.model_fields
        if section is SiteSettings:
            fields, keys = {k: fields[k] for k in OWN_KEYS}, "`, `".join(CRAWL_KEYS)
            lines += [f"It takes these keys of `[crawl]`: `{keys}`. And these of its own:", ""]
        lines += ["| Key | Default | Meaning |", "|---|---|---|"]
        for key, field in fields.items():
            default = f"`{text}`" if (text := _default(field)) else "none"
            cells = (f"`{name}.{key}`", default, field.description or "")
            lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
        lines.append("")
    return "\n".join(lines)


def _default(field: FieldInfo) -> str | None:
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    return None if default is None else toml_value(default)


def _comment(text: str | None) -> list[str]:
    words = " ".join((text or "").split())
    return textwrap.wrap(words, 100, initial_indent="# ", subsequent_indent="# ")


if __name__ == "__main__":
    print(markdown(), end="")
