import gzip

import pytest

from archiver.warc.requests import MAX_PARSED_BYTES, ArchivedRequest

JSON, FORM = "application/json", "application/x-www-form-urlencoded"
PART = '--{0}\r\nContent-Disposition: form-data; name="q"\r\n\r\n{1}\r\n--{0}--\r\n'


def key(content_type, body, method="POST"):
    return ArchivedRequest(method, content_type, [body.encode()]).key()


def multipart(boundary, value):
    return f"multipart/form-data; boundary={boundary}", PART.format(boundary, value)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ((JSON, '{"a":1,"b":"é"}'), ("text/plain", '{ "b": "\\u00e9", "a": 1 }')),
        ((FORM, "a=1&b=x+y"), (FORM + "; charset=UTF-8", "b=x%20y&a=1")),
        (multipart("abc", "rio"), multipart("xyz", "rio")),
        ((FORM, ""), ("", "")),
    ],
)
def test_two_spellings_of_a_request_share_a_key(one, other):
    assert key(*one) == key(*other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ((JSON, "[1]"), (JSON, "[2]")),
        ((JSON, "{broken"), (JSON, "{worse")),
        ((JSON, '{"a":{"id":1}}'), (JSON, '{"b":{"id":1}}')),
        ((FORM, f"q={'x' * 5000}&id=1"), (FORM, f"q={'x' * 5000}&id=2")),
        ((FORM, "q=%E9"), (FORM, "q=%E8")),
        (multipart("abc", "rio"), multipart("abc", "mar")),
        (("", "x" * MAX_PARSED_BYTES + "1"), ("", "x" * MAX_PARSED_BYTES + "2")),
        ((JSON, "[" * 100_000), (JSON, "[" * 100_001)),
        ((JSON, "{}"), (JSON, "{}", "PUT")),
    ],
    ids=range(9),
)
def test_different_requests_have_different_keys(one, other):
    assert key(*one) != key(*other)


def test_a_request_record_has_the_key_of_its_decoded_body():
    packed = gzip.compress(b'{"a":1}')
    block = b"POST /api HTTP/1.1\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n"
    block += b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)
    assert ArchivedRequest.parse([block[:30], block[30:]]).key() == key(JSON, '{"a": 1}')
    assert ArchivedRequest.parse([b"GET / HTTP/1.1\r\n\r\n"]).key() is None
