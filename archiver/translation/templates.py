"""Jinja templates in the current language."""

import jinja2

from archiver.translation import current_language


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
