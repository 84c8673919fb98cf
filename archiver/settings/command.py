"""The command line that runs `archiver` on one archive."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from archiver.settings.manual import toml_value


@dataclass(frozen=True, slots=True)
class ArchiveCommand:
    """Makes the command lines that run `archiver` on one archive, with the same overrides."""

    root: Path
    overrides: Mapping[str, Any]

    def __call__(self, *arguments: str) -> list[str]:
        settings = [f"--set={key}={toml_value(value)}" for key, value in self.overrides.items()]
        return [sys.executable, "-P", "-m", "archiver", "-C", str(self.root), *settings, *arguments]
