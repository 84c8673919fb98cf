"""Tables as CSV files to download."""

import io
from collections.abc import Iterable, Sequence

from flask import Response

from archiver.userfiles.spreadsheet import write_csv

#: The most rows of a result list. The API and the command line give more.
MAX_ROWS = 10_000


def csv_file(name: str, headings: Sequence[str], rows: Iterable[Iterable[object]]) -> Response:
    table = io.StringIO()
    write_csv(table, headings, rows)
    # Without the byte-order mark, Excel does not take the file for UTF-8.
    response = Response(table.getvalue().encode("utf-8-sig"), mimetype="text/csv")
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response
