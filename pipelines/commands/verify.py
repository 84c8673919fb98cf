"""`archiver verify`."""

import dataclasses
from collections import Counter
from typing import Annotated

import typer

from archiver.archive import Archive
from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import byte_size, counted, plain, print_json, say, suggestion
from pipelines.commands.index import ProgressLines
from pipelines.preservation import fixity
from pipelines.preservation.fixity import FindingKind, FixityFinding, VerifyOptions, VerifyResult

_COPIES = (FindingKind.MISSING, FindingKind.DAMAGED)


def verify(
    context: typer.Context,
    repair: Annotated[
        bool,
        typer.Option("--repair", help="Mend from a sound copy, and fill replicas that are behind."),
    ] = False,
    records: Annotated[
        bool, typer.Option("--records", help="Check each record's own digests too.")
    ] = False,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Read only the N files least recently checked."),
    ] = None,
    percent: Annotated[
        float,
        typer.Option(
            metavar="P",
            min=0,
            max=100,
            show_default=False,
            help="Read only the P% of the store least recently checked.",
        ),
    ] = 100,
    no_revisits: Annotated[
        bool, typer.Option("--no-revisits", help="Do not report revisits that have no original.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check every copy of every file against its recorded SHA-256.

    It also finds missing files, and revisits with no original. A repair keeps the bad copy under
    quarantine/ in its store. The exit status is 1 if anything is still wrong at the end.
    """
    archive = open_archive(context)
    audit = fixity.verify(
        archive,
        VerifyOptions(files=limit, percent=percent, records=records, revisits=not no_revisits),
        repair=repair,
        tell=lambda finding: as_json or print(_line(finding), flush=True),
        progress=ProgressLines(),
    )
    if as_json:
        print_json({"whole": audit.is_whole, **dataclasses.asdict(audit)})
    _summarise(archive, audit)
    if not audit.is_whole:
        raise typer.Exit(1)


def _line(finding: FixityFinding) -> str:
    place = " in ".join(filter(None, (finding.file, finding.store)))
    place += "" if finding.offset is None else f", offset {finding.offset}"
    remarks = [finding.detail.rstrip(".")]
    if finding.repaired:
        remarks.append(f"repaired from {finding.remedy}")
        remarks.append(f"the bad copy is kept as {finding.kept_as}" if finding.kept_as else "")
    said = "; ".join(filter(None, remarks))
    return plain(f"{finding.trouble:<12}  {place}{': ' if said else ''}{said}")


def _summarise(archive: Archive, audit: VerifyResult) -> None:
    files = counted(audit.files, "file")
    part = files if audit.checked == audit.files else f"{audit.checked:,} of {files}"
    say(f"Checked {part} ({byte_size(audit.bytes)}) in {counted(len(audit.stores), 'store')}.")
    left = [finding for finding in audit.findings if not finding.repaired]
    if repaired := len(audit.findings) - len(left):
        say(f"Repaired {counted(repaired, 'copy', 'copies')}.")
    if not left:
        say("All that was checked is whole.")
        return
    kinds = Counter(finding.trouble for finding in left)
    say(f"Problems: {', '.join(f'{count:,} {kind}' for kind, count in kinds.items())}.")
    if mendable := sum(bool(finding.remedy) for finding in left):
        say(f"To mend {mendable:,} from sound copies: {suggestion(archive, 'verify', '--repair')}")
    if any(finding.trouble in _COPIES and not finding.remedy for finding in left):
        say("Where no store has a sound copy, import the file again from a backup to restore it.")
    if kinds[FindingKind.NO_ORIGINAL]:
        say("A revisit is completed when the file that holds its original is imported.")
