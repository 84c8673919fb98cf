"""Access rules, with their history."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from replay.console.desk import desk, field, options, perform, refuse
from replay.console.guard import operator

pages = Blueprint("access", __name__)


@pages.get("/rules")
def rules() -> str:
    every = desk().archive.rulebook.rules()[::-1]
    events = [(rule.lifted, True, rule) for rule in every if rule.lifted]
    events += [(rule.created, False, rule) for rule in every]
    return render_template(
        "rules.html",
        standing=[rule for rule in every if not rule.lifted],
        events=sorted(events, key=lambda event: event[0], reverse=True),
    )


@pages.post("/rules")
def block() -> ResponseReturnValue:
    url, match = field("url"), field("match")
    if not (url or options("sha256", "embargo", "reading-room")):
        return refuse("Say what to hide: a URL, a content, or an embargo.", rules)
    chosen = options("reason", "from", "to", "sha256", "embargo", "reading-room")
    if url:
        chosen += [*(["--content"] if match == "content" else options("match")), "--", url]
    return perform(["block", f"--author={operator()}", *chosen], rules, ".rules")


@pages.post("/rules/lift")
def lift() -> ResponseReturnValue:
    reason = [f"--reason={field('grounds')}"] if field("grounds") else []
    arguments = ["unblock", f"--author={operator()}", *reason, "--", field("rule")]
    return perform(arguments, rules, ".rules")
