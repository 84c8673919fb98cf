"""Messages in the current language, which is English unless `use_language` says otherwise."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import jinja2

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


def translate_templates(environment: jinja2.Environment) -> None:
    """Give templates gettext, and filters for dates and numbers, in the current language."""
    environment.add_extension("jinja2.ext.i18n")
    environment.policies["ext.i18n.trimmed"] = True
    environment.install_gettext_callables(  # type: ignore[attr-defined]
        gettext=lambda *key: current_language().translations.gettext(*key),
        ngettext=lambda *key: current_language().translations.ngettext(*key),
        pgettext=lambda *key: current_language().translations.pgettext(*key),
        npgettext=lambda *key: current_language().translations.npgettext(*key),
        newstyle=True,
    )
    environment.globals["current_language"] = current_language
    for name in ("day", "moment", "period", "number", "roughly", "percent", "size"):
        # Without the context, Jinja would format a constant once, when it compiles the template.
        environment.filters[name] = jinja2.pass_context(
            lambda _context, value, name=name: getattr(current_language(), name)(value)
        )
