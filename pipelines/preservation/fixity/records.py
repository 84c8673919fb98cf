"""Checking each record of a file against its declared block and payload digests."""

from archiver.errors import Missing, Unavailable
from archiver.storage.storage import Storage
from archiver.store import Store
from archiver.warc import digests
from archiver.warc.reader import ReadProblem, RecordReader, describe
from archiver.warc.record import RecordDefect, WarcRecord
from pipelines.executor.scratch import local_copy
from pipelines.preservation.fixity.findings import FindingKind, FixityFinding


def check(storage: Storage, store: Store, key: str, name: str) -> list[FixityFinding]:
    """`key` is the file's key in this store, and `name` its key in the catalog."""
    problems: list[ReadProblem] = []
    try:
        with local_copy(storage.root, store, key) as path, RecordReader.open(path) as reader:
            for read in reader.records(_block_agrees, problems.append):
                record = read.record
                if record.defect is RecordDefect.CUT:
                    defect = "is cut short"
                elif read.value is False:
                    defect = "does not match its block digest"
                elif digests.payload_agrees(record.header, *reader.again(read).message()) is False:
                    defect = "does not match its payload digest"
                else:
                    continue
                problems.append(ReadProblem(read.offset, f"the {describe(record.header)} {defect}"))
    except (Missing, Unavailable, OSError) as error:
        return [FixityFinding(FindingKind.UNREACHABLE, name, store.url, str(error))]
    return [
        FixityFinding(FindingKind.BAD_RECORD, name, store.url, p.text, p.offset) for p in problems
    ]


def _block_agrees(record: WarcRecord) -> bool | None:
    return digests.block_agrees(record.header, record.block)
