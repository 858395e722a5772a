"""Downloads into a shared cache, with resumption (RFC 9110, 13.1.5 and 14), retries and checks."""

import fcntl
import hashlib
import os
import re
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

import platformdirs
import requests
import urllib3
from xopen import xopen

from stiri.errors import InputError
from stiri.workflow.locations import is_url

_MAX_RETRIES = 5
_MAX_CHECKSUM_RETRIES = 2
_MAX_RETRY_AFTER_SECONDS = 300
_TRANSIENT_STATUSES = (408, 425, 429, *range(500, 600))
_CHECKSUM_FILE_NAMES = ("md5sum.txt", "MD5SUM")  # UCSC's and Ensembl's
_CHUNK_BYTES = 2**16


class _TransferError(urllib3.exceptions.HTTPError):
    """A fault in a response's body, which another attempt may not meet."""


@dataclass(frozen=True)
class Downloader:
    """Downloads one URL.

    Attributes:
        backoff_seconds: The unit of the delays between attempts.
        notify: Shows the user a line about a delay.
    """

    url: str
    backoff_seconds: float = 4
    notify: Callable[[str], object] = print

    def download(self, target: Path) -> None:
        """Make `target` a verified copy, unless an earlier or a concurrent run has done so."""
        if target.exists():
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f"{target.name}.partial")
        with target.with_name(f"{target.name}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX)
            except OSError:  # On a file system without locks, runs cannot share a partial file.
                partial = target.with_name(f"{target.name}.{uuid.uuid4().hex}.partial")
            failure_count = max_size = 0
            rejected_digests: set[str] = set()
            while not target.exists():
                try:
                    self._resume_transfer(partial)
                    _verify_download(partial, self._fetch_published_md5(), rejected_digests)
                    partial.replace(target)
                except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
                    # A poor connection cuts a large file many times, so only the attempts that
                    # make no progress count.
                    failure_count = 0 if _get_size(partial) > max_size else failure_count + 1
                    max_size = max(max_size, _get_size(partial))
                    if failure_count > _MAX_RETRIES or isinstance(error, requests.RequestException):
                        raise self._build_error(str(error)) from None
                    self.notify(f"Retrying {self.url}: {error}")
                    time.sleep(self.backoff_seconds * failure_count)

    def _build_error(self, reason: str) -> InputError:
        return InputError(
            f"Could not download {self.url}: {reason}. Check the address, run again later to "
            "resume, or set 'mirror' to another server or a local copy."
        )

    def _report_retry(self, status: int, retry_after: float | None) -> None:
        if retry_after and retry_after > _MAX_RETRY_AFTER_SECONDS:
            raise self._build_error(
                f"the server answered {status} and asks to wait {retry_after:,.0f} s or more, "
                f"above the limit of {_MAX_RETRY_AFTER_SECONDS} s"
            )
        delay = f" in {retry_after:.0f} s, as it asks" if retry_after else ""
        self.notify(f"The server of {self.url} answered {status}. Retrying{delay}.")

    def _send_request(self, url: str, retry_count: int, **headers: str) -> requests.Response:
        report_retry = self._report_retry

        class AnnouncedRetry(urllib3.Retry):
            def sleep(self, response: Any = None) -> None:
                if response is not None:
                    report_retry(response.status, self.get_retry_after(response))
                super().sleep(response)

        # An untrusted certificate is among urllib3's `other` errors.
        retry = AnnouncedRetry(
            retry_count,
            other=0,
            status_forcelist=_TRANSIENT_STATUSES,
            backoff_factor=self.backoff_seconds,
        )
        with requests.Session() as session:
            session.mount("https://", adapter := requests.adapters.HTTPAdapter(max_retries=retry))
            session.mount("http://", adapter)
            headers["Accept-Encoding"] = "identity"
            return session.get(url, headers=headers, stream=True, timeout=60)

    def _resume_transfer(self, partial: Path) -> None:
        """Complete `partial`: from its end, if a validator shows that the file is unchanged."""
        validator_path, size = partial.with_suffix(".version"), _get_size(partial)
        validator = validator_path.read_text() if validator_path.exists() else ""
        resumption = (
            {"Range": f"bytes={size}-", "If-Range": validator} if size and validator else {}
        )
        with self._send_request(self.url, _MAX_RETRIES, **resumption) as response:
            status, headers = response.status_code, response.headers
            content_range = headers.get("Content-Range", "")
            if status == 416 and content_range == f"bytes */{size}":
                return
            # Some servers and proxies ignore If-Range, or send another range than was requested.
            validators = list(filter(None, map(headers.get, ("ETag", "Last-Modified"))))
            is_continuation = content_range.startswith(f"bytes {size}-") and (
                not validators or validator in validators
            )
            if status == 416 or (status == 206 and not is_continuation):
                partial.unlink(missing_ok=True)
                raise _TransferError("the server could not resume")
            response.raise_for_status()
            if "text/html" in headers.get("Content-Type", ""):
                raise _TransferError("the server sent a web page")
            with partial.open("ab" if status == 206 else "wb") as stream:
                if status != 206:  # A weak ETag does not promise the same bytes.
                    validator_path.write_text(re.sub("^W/.*", "", next(iter(validators), "")))
                # Raw, since some servers declare a .gz file as gzip-encoded.
                for chunk in response.raw.stream(_CHUNK_BYTES, decode_content=False):
                    stream.write(chunk)
            total_size = content_range.rpartition("/")[2]
            if status == 206 and total_size not in ("*", str(_get_size(partial))):
                raise _TransferError("the server sent only a part of the requested range")

    def _fetch_published_md5(self) -> str | None:
        name = unquote(Path(urlsplit(self.url).path).name)
        pattern = re.compile(rf"^([0-9a-fA-F]{{32}})\s+\*?(?:\./)?{re.escape(name)}\s*$", re.M)
        for checksum_file in _CHECKSUM_FILE_NAMES:
            try:
                response = self._send_request(
                    urljoin(self.url, checksum_file), _MAX_CHECKSUM_RETRIES
                )
                if match := pattern.search(response.text):
                    return match[1].lower()
            except requests.RequestException as error:
                print(f"{checksum_file} could not be read: {error}")
        return None


def link_to_source(
    source: str, link: Path, cache: str | None, notify: Callable[[str], object]
) -> None:
    """Point `link` at a local file, or at the cache's copy of a URL.

    The link's directory and name identify the address that is really used, and serve in the cache
    too, so a mirror's file is never taken for the original's.
    """
    target = Path(source)
    if is_url(source):
        directory = Path(cache or platformdirs.user_cache_path("stiri") / "downloads").expanduser()
        target = directory.resolve() / link.parent.name / link.name
        Downloader(source, notify=notify).download(target)
    elif not target.is_absolute():
        # A relative link lets a copy of the working directory read its own file.
        target = Path(os.path.relpath(target.parent.resolve(), link.parent.resolve()), target.name)
    link.unlink(missing_ok=True)
    link.symlink_to(target)


def _get_size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _verify_download(partial: Path, expected_md5: str | None, rejected_digests: set[str]) -> None:
    """Delete a file that lacks the expected MD5, or without one fails to decompress, and raise.

    Args:
        rejected_digests: The MD5 of earlier failed attempts; this attempt's is added.
    """
    if expected_md5:
        with partial.open("rb") as stream:
            md5 = hashlib.file_digest(
                stream, lambda: hashlib.md5(usedforsecurity=False)
            ).hexdigest()
        fault = md5 != expected_md5 and f"expected {expected_md5}, got {md5}"
        if fault and md5 in rejected_digests:
            raise InputError(
                f"MD5 mismatch on two downloads of {partial}: {fault}. If the server's checksum "
                "is out of date, name a copy of that file in the config."
            )
        rejected_digests.add(md5)
    else:
        try:
            with xopen(partial, "rb", threads=0) as stream:
                first_byte = stream.read(_CHUNK_BYTES).lstrip()[:1]
                while stream.read(2**22):
                    pass
            fault = first_byte in (b"", b"<") and "it is empty or a web page"
        except Exception as error:  # Each decompressor has its own exception types.
            fault = f"it cannot be decompressed: {error}"
    if fault:
        partial.unlink()
        raise _TransferError(f"the file failed its check ({fault})")
    print(
        f"MD5 {expected_md5} verified" if expected_md5 else "No checksum; read to its end instead"
    )
