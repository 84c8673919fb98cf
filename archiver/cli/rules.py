"""`archiver block`, `archiver unblock`, `archiver rules` and `archiver titles`."""

import sys
from functools import partial
from typing import Annotated

import typer
from pydantic_core import to_jsonable_python

from archiver.archive import Archive
from archiver.cli.context import AsJson, MatchOption, Since, Until, open_archive
from archiver.cli.output import counted, plain, print_json, print_table, say, suggestion
from archiver.errors import ArchiverError, UsageError
from archiver.model.dates import readable
from archiver.model.rules import AccessRule, Visitor
from archiver.ops import trials
from archiver.ops.takedown import (
    block_content,
    describe,
    effect,
    resolve_address,
    rules_hiding,
    whole_archive_warning,
)
from archiver.urls import Match

Author = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who decided; by default, your user name.")
]


def block(
    context: typer.Context,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. Visitors never see it.")],
    url: Annotated[
        str | None,
        typer.Argument(help="In any form, or as replay shows it. Without it, the whole archive."),
    ] = None,
    match: MatchOption = None,
    since: Since = None,
    until: Until = None,
    content: Annotated[
        bool, typer.Option("--content", help="Hide what the URL holds, wherever it appears.")
    ] = False,
    sha256: Annotated[
        str | None, typer.Option(metavar="HEX", help="Hide this content, wherever it appears.")
    ] = None,
    embargo: Annotated[
        int | None, typer.Option(metavar="DAYS", help="Hide only what is newer than this.")
    ] = None,
    reading_room: Annotated[
        list[str] | None,
        typer.Option(metavar="NETWORK", help="Still show it to this network. May be repeated."),
    ] = None,
    listed: Annotated[
        bool, typer.Option("--listed", help="With --reading-room: show others titles and dates.")
    ] = False,
    crawl: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Hide only this crawl's captures, as if not archived."),
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", help="Do not ask before a rule over the whole archive.")
    ] = False,
    author: Author = None,
    as_json: AsJson = False,
) -> None:
    """Hide captures from the public, at once, on every route. Nothing is deleted.

    A rule hides the captures that meet all of its conditions, later ones too. The operator's
    commands still see everything.
    """
    archive = open_archive(context)
    if " ".join(reason.split()) == trials.REASON:
        # It would let a curator discard, and so erase, a crawl that was kept.
        raise UsageError("That reason marks a trial crawl. Give another.")
    networks = [part for typed in reading_room or () for part in typed.split(",")]
    if url:
        url, match = _resolve(archive, url, match)
    if content:
        others = sha256 or crawl or listed or embargo is not None
        if not url or others or match not in (None, Match.EXACT):
            raise UsageError(
                "--content takes one URL, and no --match, --sha256, --embargo, --crawl or --listed."
            )
        new_rules = block_content(
            archive.unrestricted,
            archive.rulebook,
            url,
            reason=reason,
            author=author,
            since=since,
            until=until,
            networks=networks,
        )
    else:
        make = partial(
            archive.rulebook.block,
            url,
            reason=reason,
            author=author,
            match=match,
            sha256=sha256,
            since=since,
            until=until,
            embargo_days=embargo,
            networks=networks,
            crawl=crawl,
            listed=listed,
        )
        if not (url or sha256 or crawl or yes):
            _confirm(whole_archive_warning(archive.unrestricted, make(dry_run=True)))
        new_rules = [make()]
    for rule in new_rules:
        _print_new_rule(archive, rule, as_json)


def _resolve(archive: Archive, text: str, match: Match | None) -> tuple[str, Match | None]:
    url, match = resolve_address(archive.unrestricted, archive.settings.serve, text, match)
    if url != text:
        say(plain(f"That address shows the archived page {url}, so that page is meant."))
    return url, match


def _confirm(warning: str) -> None:
    """Only a person at a terminal is asked, so that scripts do not block."""
    say(plain(warning))
    if sys.stdin and sys.stdin.isatty() and not typer.confirm("Make this rule?", err=True):
        raise ArchiverError("No rule was made.")


def _print_new_rule(archive: Archive, rule: AccessRule, as_json: bool) -> None:
    result = effect(archive.unrestricted, archive.view(Visitor()), rule)
    if as_json:
        print_json(to_jsonable_python(rule) | to_jsonable_python(result))
    else:
        print(plain(f"Rule {rule.id} hides {describe(rule)}."))
    covers_nothing = not result.captures and (rule.url or rule.sha256 or rule.crawl)
    later = " Check the spelling; it will apply to later captures." if covers_nothing else ""
    say(f"It covers {counted(result.captures, 'capture')} now.{later}")
    if result.same_content:
        say("The same content is still public at:")
        for url in result.same_content:
            say(f"  {plain(url)}")
        if result.has_more:
            say("  and at more URLs")
        command = suggestion(archive, "block", result.same_content[0], "--content", "--reason")
        say(plain(f"To hide a content wherever it appears: {command} TEXT"))


def unblock(
    context: typer.Context,
    url: Annotated[
        str | None, typer.Argument(help="The URL that was blocked, or a rule's id.")
    ] = None,
    match: MatchOption = None,
    crawl: Annotated[
        str | None, typer.Option(metavar="NAME", help="The crawl that the rule names.")
    ] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why it is lifted.")] = None,
    author: Author = None,
    as_json: AsJson = False,
) -> None:
    """Lift access rules, at once. They stay on record: see `rules --all`.

    Without --match, the narrowest rules that were made for the URL are lifted.
    """
    archive = open_archive(context)
    if url:
        url, match = _resolve(archive, url, match)
    lifted = archive.rulebook.lift(url, match=match, crawl=crawl, reason=reason, author=author)
    for rule in lifted:
        if as_json:
            print_json(rule)
        else:
            print(plain(f"Lifted rule {rule.id}, which hid {describe(rule)}."))
    if rule_url := lifted[0].url or lifted[0].found_at:
        for rule in rules_hiding(archive.unrestricted, archive.rulebook, rule_url):
            say(plain(f"Rule {rule.id} still hides {describe(rule)}."))


def rules(
    context: typer.Context,
    url: Annotated[
        str | None, typer.Argument(help="Only the rules that hide this URL or a capture of it.")
    ] = None,
    lifted: Annotated[bool, typer.Option("--all", help="List lifted rules too.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the access rules, oldest first, each with its reason, author and time."""
    archive = open_archive(context)
    if url:
        url, _ = _resolve(archive, url, None)
        shown = rules_hiding(archive.unrestricted, archive.rulebook, url)
    else:
        shown = archive.rulebook.rules()
    shown = [rule for rule in shown if lifted or not rule.lifted]
    if as_json:
        for rule in shown:
            print_json(rule)
    elif shown:
        rows = [
            (rule.id, readable(rule.created), rule.author, describe(rule), _reason_text(rule))
            for rule in shown
        ]
        print_table(("Rule", "Made", "By", "Hides", "Reason"), rows)
    else:
        say("No access rules hide it." if url else "No access rules.")


def titles(
    context: typer.Context,
    rule: Annotated[str, typer.Argument(help="The id of a rule with a reading room.")],
    listed: Annotated[bool, typer.Option("--show/--hide", help="From visitors outside the room.")],
) -> None:
    """Choose whether the public sees the titles and dates of what a reading room can read.

    Their text is neither shown nor searched.
    """
    changed = open_archive(context).rulebook.set_listed(rule, listed)
    print(plain(f"Rule {changed.id} hides {describe(changed)}."))


def _reason_text(rule: AccessRule) -> str:
    if not rule.lifted:
        return rule.reason
    why = f": {rule.lifted_reason}" if rule.lifted_reason else ""
    return f"{rule.reason} (lifted {readable(rule.lifted)} by {rule.lifted_by}{why})"
