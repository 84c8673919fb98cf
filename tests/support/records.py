"""WARC and ARC records built byte by byte, so that a test can get any part of them wrong."""

import base64
import gzip
import hashlib
import itertools

from archiver.model.capture import Selection

_numbers = itertools.count(1)


def sha1(data):
    return "sha1:" + base64.b32encode(hashlib.sha1(data).digest()).decode()


def http(body=b"", status="200 OK", **headers):
    fields = {"Content_Type": "text/html", **headers}
    lines = "".join(f"{n.replace('_', '-')}: {v}\r\n" for n, v in fields.items() if v is not None)
    return f"HTTP/1.1 {status}\r\n{lines}\r\n".encode() + body


def record(kind, url, block=b"", date="2020-01-01T00:00:00Z", *, off_by=0, **fields):
    """`Refers_To="x"` gives `WARC-Refers-To: x`. A field that is None is left out."""
    named = {
        "Type": kind,
        "Record_ID": f"<urn:uuid:00000000-0000-4000-8000-{next(_numbers):012}>",
        "Target_URI": url,
        "Date": date,
        **fields,
    }
    lines = [f"WARC-{n.replace('_', '-')}: {v}" for n, v in named.items() if v is not None]
    kinds = {"resource": "text/plain", "request": "application/http; msgtype=request"}
    lines.append(f"Content-Type: {kinds.get(kind, 'application/http; msgtype=response')}")
    lines.append(f"Content-Length: {len(block) + off_by}")
    return "\r\n".join(["WARC/1.0", *lines, "", ""]).encode() + block + b"\r\n\r\n"


def page(url, body, date="2020-01-01T00:00:00Z", **fields):
    """A response record with both of its digests."""
    block = http(body)
    digests = {"Payload_Digest": sha1(body), "Block_Digest": sha1(block)}
    return record("response", url, block, date, **digests | fields)


def arc_record(url, block, date="20050101000000", kind="text/html", off_by=0):
    return f"{url} 192.0.2.1 {date} {kind} {len(block) + off_by}\n".encode() + block + b"\n"


ARC_START = arc_record(
    "filedesc://test.arc",
    b"1 0 Test\nURL IP-address Archive-date Content-type Archive-length\n",
    kind="text/plain",
)


def members(records):
    """Each in a gzip member of its own."""
    return [gzip.compress(one, mtime=0) for one in records]


def save(path, *pieces):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(pieces))
    return path


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]


def bodies(archive):
    """Every capture's decoded body, by URL and timestamp."""
    view, found = archive.unrestricted, {}
    for capture in view.captures(Selection()):
        with view.open(capture) as response:
            found[capture.url, capture.timestamp] = b"".join(response.body())
    return found
