"""How pages are rendered: the operator's name, logo and templates, in the visitor's language."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
from flask import Blueprint, Flask, Response, abort, current_app, request, send_file, url_for

from archiver import __version__
from archiver.errors import UsageError
from archiver.model.display import readable_url
from archiver.settings import Settings
from archiver.translation.catalogs import portal_languages
from archiver.translation.language import Language, clock
from archiver.urls import site
from replay.common.context import context
from replay.common.languages import LANGUAGE_PARAMETER, negotiate, remember_choice

TEMPLATES = Path(__file__).with_name("templates")
STATIC = Path(__file__).with_name("static")
#: The methods of `Language` that templates use as filters.
_FORMATS = ("day", "moment", "period", "number", "roughly", "percent", "size", "language_name")
#: The content security policy of the portal's pages.
PAGE_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "object-src 'none'; base-uri 'none'"
)

assets = Blueprint("assets", __name__, static_folder=STATIC, static_url_path="/static")


class Theme:
    """One archive's templates, with a Jinja environment for each of its languages."""

    def __init__(self, root: Path, settings: Settings) -> None:
        """Raises if a `portal` setting names a missing or invalid file."""
        self.settings, portal = settings, settings.portal
        self.logo = _configured_path(root, portal.logo, "logo", Path.is_file, "file")
        templates = _configured_path(root, portal.templates, "templates", Path.is_dir, "folder")
        self.languages = portal_languages(root, settings)
        standard = jinja2.FileSystemLoader(TEMPLATES)
        loaders = [standard, jinja2.PrefixLoader({"standard": standard})]
        loader = jinja2.ChoiceLoader(
            [jinja2.FileSystemLoader(templates), *loaders] if templates else loaders
        )
        self.environments = {each.code: self._environment(loader, each) for each in self.languages}
        if templates:
            self._check(templates)

    def _environment(self, loader: jinja2.BaseLoader, language: Language) -> jinja2.Environment:
        environment = jinja2.Environment(
            loader=loader,
            autoescape=True,
            auto_reload=False,
            trim_blocks=True,
            lstrip_blocks=True,
            extensions=["jinja2.ext.i18n", "jinja2.ext.do"],
        )
        environment.policies["ext.i18n.trimmed"] = True
        environment.install_gettext_translations(language.translations, newstyle=True)  # type: ignore[attr-defined]
        for name in _FORMATS:
            environment.filters[name] = getattr(language, name)
        environment.filters.update(
            address=readable_url, clock=clock, site=site, is_language=language.locale.languages.get
        )
        portal, country = self.settings.portal, self.settings.archive.country
        environment.globals.update(
            language=language,
            languages=self.languages,
            own_name=language.choose(portal.name),
            notice=language.choose(portal.notice),
            country=language.locale.territories.get(country.upper()),
            contact=self.settings.archive.contact,
            has_logo=self.logo is not None,
            accent=portal.accent,
            counts_searches=portal.search_log_days > 0,
            may_save=portal.save,
            request=request,
            link=link,
            here=here,
            asset=asset,
            collection_title=_collection_title,
            replay=lambda *place: context().links.replay(*place),
        )
        return environment

    def _check(self, folder: Path) -> None:
        """Find errors in the operator's templates at startup."""
        environment = self.environments[self.languages[0].code]
        for path in sorted(folder.glob("*.html")):
            try:
                environment.get_template(path.name)
            except jinja2.TemplateSyntaxError as error:
                raise UsageError(
                    f"{path}, line {error.lineno}, is not a valid template: {error.message}"
                ) from None
            except UnicodeDecodeError:
                raise UsageError(f"{path} is not in UTF-8. Save it again as UTF-8.") from None


def install(app: Flask, theme: Theme) -> None:
    app.extensions["portal"] = theme
    app.register_blueprint(assets)
    app.after_request(_remember_language)


def language() -> Language:
    """The language of the current request."""
    return negotiate(_current_theme().languages, request)


def _(message: str) -> str:
    """A message in the language of the current request."""
    return language().translations.gettext(message)


def render(template: str, /, **values: Any) -> str:
    return _current_theme().environments[language().code].get_template(template).render(values)


def link(path: str, /, **query: object) -> str:
    """The address of a portal page. Empty parameters are left out."""
    return context().links.portal(path, **{name: value or None for name, value in query.items()})


def here(**changes: object) -> str:
    """This page with some parameters changed, as a relative address."""
    query = {**request.args.to_dict(flat=False), LANGUAGE_PARAMETER: None, **changes}
    kept = {name: value for name, value in query.items() if value not in (None, "", [""])}
    return "?" + urlencode(kept, doseq=True)


@assets.get("/static/theme.css", endpoint="theme")
def theme_css() -> Response:
    response = Response(render("theme.css"), mimetype="text/css")
    response.cache_control.max_age = 300
    return response


@assets.get("/static/logo")
def logo() -> Response:
    return send_file(_current_theme().logo or abort(404), max_age=300)


def asset(name: str) -> str:
    return url_for("assets.static", filename=name, v=__version__)


def _collection_title(name: str) -> str:
    found = context().view.collections.find(name)
    return found.title if found else name


def _current_theme() -> Theme:
    current: Theme = current_app.extensions["portal"]
    return current


def _remember_language(response: Response) -> Response:
    remember_choice(_current_theme().languages, request, response)
    return response


def _configured_path(
    root: Path, name: str | None, setting: str, exists: Callable[[Path], bool], kind: str
) -> Path | None:
    if not name:
        return None
    path = root / Path(name).expanduser()
    if not exists(path):
        raise UsageError(
            f"portal.{setting} names {path}, but there is no such {kind}. "
            "Correct the setting, or leave it out."
        )
    return path
