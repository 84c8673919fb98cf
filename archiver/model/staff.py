"""Staff roles, and who did something."""

import getpass
import os
from dataclasses import dataclass
from enum import StrEnum

#: The console and the scheduler set these for the commands that they start.
_NAME_VARIABLE, _VIA_VARIABLE = "ARCHIVER_AUTHOR", "ARCHIVER_AUTHOR_VIA"

#: How someone signed in who gave the console's own password, and a name that is not checked.
CONSOLE_PASSWORD = "console password"


class Role(StrEnum):
    """What a member of staff may do in the console. Each role includes those before it."""

    VIEWER = "viewer"
    CURATOR = "curator"
    ADMIN = "admin"

    def includes(self, other: "Role | str") -> bool:
        order = list(Role)
        return order.index(self) >= order.index(Role(other))


@dataclass(frozen=True, slots=True)
class Author:
    """Who did something, and how the name is known."""

    name: str
    #: `shell`, `schedule`, `password`, `console password` or `openid`.
    via: str

    @classmethod
    def of_process(cls) -> "Author":
        """The person for whom the console runs this command, or else the system's user."""
        name = os.environ.get(_NAME_VARIABLE) or os.environ.get("SUDO_USER") or _system_user()
        return cls(name, os.environ.get(_VIA_VARIABLE) or "shell")

    @property
    def is_in_console(self) -> bool:
        return self.via not in ("shell", "schedule")

    def environment(self) -> dict[str, str]:
        """The variables that make this the author of another process."""
        return {_NAME_VARIABLE: self.name, _VIA_VARIABLE: self.via}


def _system_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
