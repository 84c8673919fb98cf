"""Access rules, with their history."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from archiver.errors import UsageError
from archiver.ops.takedown import whole_archive_warning
from archiver.translation import _
from replay.console.auth import operator
from replay.console.context import console, field, form_error, options, run_command

pages = Blueprint("access", __name__)


@pages.get("/rules")
def rules(warning: str | None = None) -> str:
    every = console().views.rulebook().rules()[::-1]
    events = [(rule.lifted, True, rule) for rule in every if rule.lifted]
    events += [(rule.created, False, rule) for rule in every]
    return render_template(
        "rules.html",
        warning=warning,
        in_force=[rule for rule in every if not rule.lifted],
        events=sorted(events, key=lambda event: event[0], reverse=True),
    )


@pages.post("/rules")
def block() -> ResponseReturnValue:
    url, match = field("url"), field("match")
    if not (url or options("sha256", "embargo", "reading-room", "crawl")):
        return form_error(_("Say what to hide: a URL, a content, or an embargo."), rules)
    chosen = options("reason", "from", "to", "sha256", "embargo", "reading-room", "crawl")
    if not (url or options("sha256", "crawl")):
        try:
            warning = _whole_archive_warning()
        except UsageError as error:
            return form_error(str(error), rules)
        if not field("confirmed"):
            return rules(warning)
        chosen.append("--yes")
    if url:
        chosen += [*(["--content"] if match == "content" else options("match")), "--", url]
    return run_command(["block", f"--author={operator()}", *chosen], rules, ".rules")


def _whole_archive_warning() -> str:
    days, room = field("embargo"), field("reading-room")
    if days and not (days.isdecimal() and len(days) < 10):
        raise UsageError(_("An embargo is a whole number of days."))
    rule = (
        console()
        .views.rulebook()
        .block(
            reason=field("reason"),
            since=field("from") or None,
            until=field("to") or None,
            embargo_days=int(days) if days else None,
            networks=room.split(",") if room else (),
            dry_run=True,
        )
    )
    return whole_archive_warning(console().views.unrestricted, rule)


@pages.post("/rules/lift")
def lift() -> ResponseReturnValue:
    reason = [f"--reason={field('grounds')}"] if field("grounds") else []
    arguments = ["unblock", f"--author={operator()}", *reason, "--", field("rule")]
    return run_command(arguments, rules, ".rules")
