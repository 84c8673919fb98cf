"""A report as one page that needs no other file, and runs no script."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from archiver import __version__
from archiver.cli.output import plain
from archiver.model import dates
from archiver.model.display import readable_url
from archiver.translation.templates import translate_templates
from reports.common.model import Exhibit, Report, Unit
from reports.render import charts
from reports.render.published import address_mark

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
translate_templates(_TEMPLATES)


def page(report: Report, accent: str, *, is_public: bool) -> str:
    """`report` must be in the current language."""

    def chart_svg(exhibit: Exhibit) -> Markup:
        assert exhibit.chart
        return Markup(charts.svg(exhibit.chart, exhibit.name, accent))

    return _TEMPLATES.get_template("report.html").render(
        report=report,
        accent=accent,
        is_public=is_public,
        made=dates.now(),
        version=__version__,
        chart_svg=chart_svg,
        address=lambda text: Markup(address_mark(readable_url(plain(text)))),
        plain=plain,
        Unit=Unit,
    )
