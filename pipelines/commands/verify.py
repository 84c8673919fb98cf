"""`archiver verify`."""

from collections import Counter
from functools import partial
from typing import Annotated

import typer

from archiver.archive import Archive
from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import byte_size, counted, plain, print_json_with_list, say, suggestion
from archiver.spill import SpilledList
from pipelines import indexing
from pipelines.commands.index import ProgressLines
from pipelines.executor import Executor
from pipelines.preservation import fixity
from pipelines.preservation.fixity import FindingKind, FixityFinding, VerifyOptions, VerifyResult

_BAD_COPY_KINDS = (FindingKind.MISSING, FindingKind.DAMAGED)


def verify(
    context: typer.Context,
    repair: Annotated[
        bool,
        typer.Option("--repair", help="Repair from a valid copy, and update replicas."),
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
    result = fixity.verify(
        Executor(archive.storage, archive.settings.compute),
        VerifyOptions(files=limit, percent=percent, records=records, revisits=not no_revisits),
        reindex=partial(indexing.index, archive.storage, archive.settings),
        repair=repair,
        on_finding=lambda finding: as_json or print(_line(finding), flush=True),
        progress=ProgressLines(),
    )
    if as_json:
        counts = {"files": result.files, "checked": result.checked, "bytes": result.bytes}
        summary = {"whole": result.is_whole, **counts, "stores": result.stores}
        print_json_with_list(summary, "findings", result.findings)
    _summarise(archive, result)
    if not result.is_whole:
        raise typer.Exit(1)


def _line(finding: FixityFinding) -> str:
    where = " in ".join(filter(None, (finding.file, finding.store)))
    where += "" if finding.offset is None else f", offset {finding.offset}"
    remarks = [finding.detail.rstrip(".")]
    if finding.repaired:
        remarks.append(f"repaired from {finding.remedy}")
        remarks.append(f"the bad copy is kept as {finding.kept_as}" if finding.kept_as else "")
    text = "; ".join(filter(None, remarks))
    return plain(f"{finding.trouble:<12}  {where}{': ' if text else ''}{text}")


def _summarise(archive: Archive, result: VerifyResult) -> None:
    files = counted(result.files, "file")
    part = files if result.checked == result.files else f"{result.checked:,} of {files}"
    say(f"Checked {part} ({byte_size(result.bytes)}) in {counted(len(result.stores), 'store')}.")
    unrepaired = SpilledList(finding for finding in result.findings if not finding.repaired)
    if repaired := len(result.findings) - len(unrepaired):
        say(f"Repaired {counted(repaired, 'copy', 'copies')}.")
    if not unrepaired:
        say("All that was checked is whole.")
        return
    kinds = Counter(finding.trouble for finding in unrepaired)
    say(f"Problems: {', '.join(f'{count:,} {kind}' for kind, count in kinds.items())}.")
    if repairable := sum(bool(finding.remedy) for finding in unrepaired):
        command = suggestion(archive, "verify", "--repair")
        say(f"To repair {repairable:,} from valid copies: {command}")
    if any(finding.trouble in _BAD_COPY_KINDS and not finding.remedy for finding in unrepaired):
        say("Where no store has a valid copy, import the file again from a backup to restore it.")
    if kinds[FindingKind.NO_ORIGINAL]:
        say("A revisit is completed when the file that holds its original is imported.")
