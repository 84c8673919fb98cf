"""A store on any S3 service."""

import base64
import hashlib
import io
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO
from urllib.parse import parse_qsl, urlsplit

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from botocore.loaders import create_loader
from botocore.session import get_session
from urllib3.exceptions import HTTPError

from archiver.errors import Damaged, Missing, Unavailable, UsageError
from archiver.store.base import StoreEntry
from archiver.warc.streams import window

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_s3.type_defs import CompletedPartTypeDef, GetObjectOutputTypeDef

PART_SIZE = 16 << 20
_MAX_PARTS = 10_000
#: The longest pause, in seconds, after each answer that asks us to slow down.
SLOW_DOWN_PAUSES = (0.2, 0.5, 1, 2, 4, 8, 16)
#: The pause before each try to resume a download. A try that gets any bytes resets the sequence.
RESUME_PAUSES = (0, 0.2, 1)
#: Each task of a worker makes its own client, and parsing these would be most of the cost.
_SERVICE_MODELS = create_loader()
_CONFIG = Config(
    connect_timeout=5,
    read_timeout=60,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=64,
    # Every S3 service checks Content-MD5; many ignore or refuse boto3's newer checksums.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


def _md5(data: bytes) -> str:
    return base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()


def _pause_if_throttled(response: Any, attempts: int, operation: Any, **_: Any) -> float | None:
    """botocore's `needs-retry` hook. Its own three tries suit an outage, which should fail fast."""
    if response is None or attempts > len(SLOW_DOWN_PAUSES):
        return None
    status, code = response[0].status_code, response[1].get("Error", {}).get("Code")
    # An answer to HEAD has no body to name its error.
    if status == 429 or code == "SlowDown" or (status == 503 and operation.name == "HeadObject"):
        return SLOW_DOWN_PAUSES[attempts - 1] * random.uniform(0.5, 1)
    return None


class _Download:
    """The body of a GET. If it is cut, the rest of the same version of the object is asked for."""

    def __init__(self, get: "Callable[..., GetObjectOutputTypeDef]", offset: int, span: str):
        self._get, self._offset = get, offset
        reply = get(Range=span) if span else get()
        self._body, self._etag = reply["Body"], reply.get("ETag")
        self._end = offset + reply["ContentLength"] if "ContentLength" in reply else None

    def read(self, size: int, /) -> bytes:
        pauses = iter(RESUME_PAUSES)
        while self._offset != self._end:
            try:
                data = self._body.read(size)
            except (BotoCoreError, HTTPError):
                if (pause := next(pauses, None)) is None or not self._etag:
                    raise
                time.sleep(pause)
                self._body.close()
                span = f"bytes={self._offset}-{self._end - 1 if self._end else ''}"
                reply = self._get(Range=span)
                self._body = reply["Body"]
                if reply.get("ETag") != self._etag or "ContentRange" not in reply:
                    self._body.close()
                    raise
            else:
                self._offset += len(data)
                return data
        return b""

    def close(self) -> None:
        self._body.close()


class S3Store:
    """A store in an S3 bucket, or under a prefix in one."""

    def __init__(self, url: str, endpoint: str | None = None) -> None:
        parts = urlsplit(url)
        options = dict(parse_qsl(parts.query))
        if not parts.netloc or options.keys() - {"endpoint", "profile"}:
            raise UsageError(
                f"{url!r} is not a store. Write s3://bucket/prefix, "
                "and if need be ?endpoint=...&profile=..."
            )
        self.bucket = parts.netloc
        self.prefix = f"{parts.path.strip('/')}/".lstrip("/")
        self.endpoint = options.get("endpoint", endpoint)
        self.profile = options.get("profile")

    @property
    def url(self) -> str:
        return f"s3://{self.bucket}/{self.prefix}".rstrip("/")

    @cached_property
    def client(self) -> "S3Client":
        core = get_session()
        session = boto3.Session(botocore_session=core, profile_name=self.profile)
        core.register_component("data_loader", _SERVICE_MODELS)
        try:
            client = session.client("s3", endpoint_url=self.endpoint, config=_CONFIG)
        except ValueError:
            raise UsageError(
                f"{self.endpoint!r} is not an S3 endpoint. Write it like https://s3.example.org."
            ) from None
        events: Any = client.meta.events
        events.register_first("needs-retry.s3", _pause_if_throttled)
        return client

    def create(self) -> None:
        # The operator creates the bucket, since it needs an access policy and costs money.
        with self._translate_errors("reach"):
            self.client.list_objects_v2(Bucket=self.bucket, Prefix=self.prefix, MaxKeys=1)

    def put_file(self, key: str, path: Path, sha256: str) -> None:
        size = path.stat().st_size
        parts = self._checked_parts(path, sha256, max(PART_SIZE, size // _MAX_PARTS + 1))
        if size <= PART_SIZE:
            self.put(key, b"".join(parts))
        else:
            self._put_parts(key, parts)
        if self.size(key) != size:
            raise Damaged(f"The copy of {path} in {self.url} does not have its size.")

    @staticmethod
    def _checked_parts(path: Path, sha256: str, part_size: int) -> Iterator[bytes]:
        # The service checks each part's MD5. This checks the SHA-256 of the bytes that are sent.
        digest = hashlib.sha256()
        with path.open("rb") as file:
            while part := file.read(part_size):
                digest.update(part)
                yield part
        if digest.hexdigest() != sha256:
            raise Damaged(f"{path} does not have its SHA-256, and was not uploaded.")

    def _put_parts(self, key: str, parts: Iterator[bytes]) -> None:
        bucket, name = self.bucket, self.prefix + key
        with self._translate_errors("write to"):
            upload = self.client.create_multipart_upload(Bucket=bucket, Key=name)["UploadId"]
            try:
                done: list[CompletedPartTypeDef] = []
                for number, part in enumerate(parts, 1):
                    reply = self.client.upload_part(
                        Bucket=bucket,
                        Key=name,
                        UploadId=upload,
                        PartNumber=number,
                        Body=part,
                        ContentMD5=_md5(part),
                    )
                    done.append({"PartNumber": number, "ETag": reply["ETag"]})
                self.client.complete_multipart_upload(
                    Bucket=bucket, Key=name, UploadId=upload, MultipartUpload={"Parts": done}
                )
            except BaseException:
                with suppress(BotoCoreError, ClientError):
                    self.client.abort_multipart_upload(Bucket=bucket, Key=name, UploadId=upload)
                raise

    def put(self, key: str, data: bytes) -> None:
        with self._translate_errors("write to"):
            self.client.put_object(
                Bucket=self.bucket, Key=self.prefix + key, Body=data, ContentMD5=_md5(data)
            )

    def get(self, key: str) -> bytes:
        with self.open(key) as stream:
            return stream.read()

    def open(self, key: str, offset: int = 0, length: int | None = None) -> BinaryIO:
        if length == 0:
            return io.BytesIO()
        span = f"bytes={offset}-{offset + length - 1 if length else ''}" if offset or length else ""
        with self._translate_errors("read", key):
            get = partial(self.client.get_object, Bucket=self.bucket, Key=self.prefix + key)
            try:
                download = _Download(get, offset, span)
            except ClientError as error:
                if error.response["Error"].get("Code") != "InvalidRange":
                    raise
                return io.BytesIO()
        return window(download, length, lambda: self._translate_errors("read"))

    def size(self, key: str) -> int | None:
        try:
            with self._translate_errors("read", key):
                head = self.client.head_object(Bucket=self.bucket, Key=self.prefix + key)
        except Missing:
            return None
        return head["ContentLength"]

    def list(self, prefix: str) -> Iterator[StoreEntry]:
        with self._translate_errors("read"):
            pages = self.client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self.bucket, Prefix=self.prefix + prefix):
                for item in page.get("Contents", ()):
                    if not item["Key"].endswith("/"):
                        yield StoreEntry(item["Key"].removeprefix(self.prefix), item["Size"])

    def move(self, key: str, new_key: str) -> None:
        with self._translate_errors("write to", key):
            self.client.copy(
                {"Bucket": self.bucket, "Key": self.prefix + key},
                self.bucket,
                self.prefix + new_key,
            )
        self.delete(key)

    def delete(self, key: str) -> None:
        with self._translate_errors("write to"):
            self.client.delete_object(Bucket=self.bucket, Key=self.prefix + key)

    @contextmanager
    def _translate_errors(self, verb: str, key: str | None = None) -> Iterator[None]:
        try:
            yield
        except (ClientError, BotoCoreError, HTTPError) as error:
            code = error.response["Error"].get("Code") if isinstance(error, ClientError) else None
            if key is not None and code in ("NoSuchKey", "404"):
                raise Missing(f"{key} is missing from {self.url}.") from None
            raise Unavailable(
                f"Cannot {verb} the store at {self.url}: {self._cause(error, code)}"
            ) from error

    def _cause(self, error: Exception, code: str | None) -> str:
        if isinstance(error, NoCredentialsError):
            return "no credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a profile."
        if code == "NoSuchBucket":
            return f"there is no bucket {self.bucket}. Create it, or correct store.url."
        if code == "InvalidObjectState":
            return "the object is in an archival storage class, such as Glacier. Restore it first."
        if code in ("SlowDown", "429"):
            return "the service keeps asking for fewer requests. Try again later."
        if code in ("ExpiredToken", "TokenRefreshRequired"):
            return "the credentials have expired. Use a profile or role, which boto3 renews."
        if code in ("403", "AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch"):
            return "access denied. Check the credentials."
        return f"{str(error).rstrip('.')}. Check store.endpoint, and that the service is running."
