"""Loading a researcher's Python file. Its source is sent to workers, so they need no copy."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from archiver.errors import ArchiverError, UsageError
from archiver.userfiles.text import read_text


@dataclass(frozen=True, slots=True)
class MapProgram:
    """The source of a Python file, and the name of the function in it to run."""

    path: Path
    source: str
    name: str

    @classmethod
    def from_argument(cls, argument: str) -> "MapProgram":
        """From `FILE.py:FUNCTION`. It is loaded at once, so that mistakes show early."""
        file, _, name = argument.rpartition(":")
        if not file or not name.isidentifier():
            raise UsageError(f"{argument!r} names no function. Write it like titles.py:titles.")
        program = cls(Path(file).absolute(), read_text(Path(file)), name)
        program.function()
        return program

    def function(self) -> Callable[[Any], Any]:
        return _load(self)

    def explain(self, error: BaseException) -> str:
        """The error, with the line of this file that it came from."""
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(self.path)]
        where = f" ({self.path.name}, line {lines[-1]})" if lines else ""
        return f"{type(error).__name__}: {error!s:.300}{where}"


@cache
def _load(program: MapProgram) -> Callable[[Any], Any]:
    module = ModuleType(f"mapped_{hashlib.sha256(program.source.encode()).hexdigest()[:12]}")
    # Standard output is for results, and what the function prints must not mix with them.
    vars(module).update(__file__=str(program.path), print=partial(print, file=sys.stderr))
    sys.modules[module.__name__] = module
    sys.path.append(str(program.path.parent))
    try:
        exec(compile(program.source, str(program.path), "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise ArchiverError(f"Cannot load {program.path}: {program.explain(error)}") from None
    function: Callable[[Any], Any] | None = getattr(module, program.name, None)
    if not callable(function):
        known = [name for name, value in vars(module).items() if inspect.isfunction(value)]
        raise UsageError(
            f"{program.path} has no function {program.name}. It has: {', '.join(known) or 'none'}."
        )
    try:
        inspect.signature(function).bind(None)
    except (TypeError, ValueError):
        raise UsageError(
            f"{program.name} must take one argument. Write: def {program.name}(capture):"
        ) from None
    return function
