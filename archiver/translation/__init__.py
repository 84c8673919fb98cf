"""Messages in the current language, which is English unless `use_language` says otherwise."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from archiver.translation.language import ENGLISH, Language

_current: ContextVar[Language] = ContextVar("language")


def current_language() -> Language:
    return _current.get(ENGLISH)


@contextmanager
def use_language(language: Language) -> Iterator[None]:
    """Make it the current language of this thread."""
    token = _current.set(language)
    try:
        yield
    finally:
        _current.reset(token)


def _(message: str, /, **values: object) -> str:
    """The translation, with its `%(name)s` filled in. As in templates, `%%` stands for `%`."""
    return current_language().translations.gettext(message) % values


def ngettext(singular: str, plural: str, number: int, /, **values: object) -> str:
    return current_language().translations.ngettext(singular, plural, number) % values


def pgettext(context: str, message: str, /, **values: object) -> str:
    return current_language().translations.pgettext(context, message) % values


def N_(message: str) -> str:
    """Marks a constant for the catalogs. `_` translates it when it is shown."""
    return message
