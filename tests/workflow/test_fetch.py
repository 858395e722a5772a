"""Downloads, against a loopback server that fails as real ones do."""

import errno
import gzip
import random
import shutil
import ssl
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from workflow.runs import run_command, run_workflow

from stiri.errors import InputError
from stiri.workflow.fetch import Downloader

PATH = "/genome/chr1.maf.gz"
DATA = gzip.compress(b"##maf\n" + random.Random(1).randbytes(600_000), mtime=0)
PLAIN = "/plain.bed"
MONDAY, TUESDAY = "Mon, 01 Jan 2024 00:00:00 GMT", "Tue, 02 Jan 2024 00:00:00 GMT"


def download_file(url, target, backoff_seconds=0):
    Downloader(url, backoff_seconds).download(target)


@pytest.fixture
def target(mirror, tmp_path):
    mirror.files[PATH] = DATA
    return tmp_path / "cache" / "chr1.maf.gz"


@pytest.fixture
def delays(monkeypatch):
    monkeypatch.setattr("time.sleep", (requested := []).append)
    return requested


@pytest.mark.parametrize("published", [True, False])
@pytest.mark.parametrize(
    "faults",
    [[503], [429], ["cut"], ["corrupt"], ["page"], ["cut", "no ranges"], ["cut", "page"]],
    ids=str,
)
def test_the_right_bytes_arrive_through_a_fault(mirror, target, faults, published):
    if published:
        mirror.publish_checksums("/genome")
    mirror.faults[PATH] = list(faults)
    download_file(mirror.url + PATH, target)
    assert target.read_bytes() == DATA
    assert not mirror.faults[PATH]


def test_attempts_that_make_progress_do_not_count_as_failures(mirror, target, monkeypatch):
    monkeypatch.setattr("stiri.workflow.fetch._MAX_RETRIES", 0)
    mirror.faults[PATH] = ["cut"] * 3
    download_file(mirror.url + PATH, target)
    starts = [int(requested[6:-1]) for requested in mirror.requests[PATH][1:]]
    assert len(starts) == 3
    assert len(DATA) // 3 < starts[0] < starts[1] < starts[2]
    assert target.read_bytes() == DATA


def create_partial_download(mirror, target):
    """Leave half of a plain file, in which no checksum would show a splice."""
    mirror.files[PLAIN] = b"chr1\t1\t2\n" * 50_000
    mirror.faults[PLAIN] = ["cut", 403]
    with pytest.raises(InputError):
        download_file(mirror.url + PLAIN, target)
    assert not target.exists()


@pytest.mark.parametrize("fault", [None, "no If-Range"])
@pytest.mark.parametrize(
    ("before", "after", "should_resume"),
    [
        ({"Last-Modified": MONDAY}, {"Last-Modified": TUESDAY}, True),
        ({"Last-Modified": MONDAY, "ETag": '"1"'}, {"Last-Modified": MONDAY, "ETag": '"2"'}, True),
        ({"ETag": 'W/"1"'}, {"ETag": 'W/"1"'}, False),
        ({}, {}, False),
    ],
    ids=["last-modified", "etag", "weak-etag", "no-validator"],
)
def test_two_versions_are_never_spliced(mirror, target, before, after, should_resume, fault):
    mirror.validators = before
    create_partial_download(mirror, target)
    mirror.files[PLAIN] = b"chr2\t1\t2\n" * 50_000
    mirror.validators, mirror.faults[PLAIN] = after, [fault]
    download_file(mirror.url + PLAIN, target)
    assert bool(mirror.requests[PLAIN][2]) == should_resume
    assert target.read_bytes() == mirror.files[PLAIN]


@pytest.mark.parametrize("fault", [None, "other range", "short range"])
def test_a_later_run_resumes_by_the_range_that_was_really_sent(mirror, target, fault):
    create_partial_download(mirror, target)
    mirror.faults[PLAIN] = [fault]
    download_file(mirror.url + PLAIN, target)
    assert mirror.requests[PLAIN][2].startswith("bytes=")
    assert target.read_bytes() == mirror.files[PLAIN]


def test_a_complete_partial_file_is_not_fetched_again(mirror, target):
    download_file(mirror.url + PATH, target)
    target.rename(f"{target}.partial")
    download_file(mirror.url + PATH, target)
    assert mirror.requests[PATH] == [None, f"bytes={len(DATA)}-"]
    assert target.read_bytes() == DATA


@pytest.mark.parametrize("checksum_file", ["md5sum.txt", "MD5SUM"])
def test_a_valid_file_with_another_checksum_is_refused(mirror, target, checksum_file):
    mirror.publish_checksums("/genome", checksum_file)
    mirror.faults[f"/genome/{checksum_file}"] = [503]
    mirror.files[PATH] = gzip.compress(b"##maf\n")
    with pytest.raises(InputError, match="MD5 mismatch on two downloads"):
        download_file(mirror.url + PATH, target)
    assert len(mirror.requests[PATH]) == 2
    assert not target.exists()


def test_a_missing_file_is_not_asked_for_again(mirror, target):
    with pytest.raises(InputError, match="404.*mirror"):
        download_file(mirror.url + "/other.maf.gz", target)
    assert len(mirror.requests["/other.maf.gz"]) == 1


def test_a_server_that_stays_down_leaves_nothing(mirror, target):
    mirror.faults[PATH] = [503] * 9
    with pytest.raises(InputError, match="too many 503"):
        download_file(mirror.url + PATH, target)
    assert not target.exists()


def test_runs_that_share_a_cache_download_once(mirror, target):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: download_file(mirror.url + PATH, target), range(4)))
    assert len(mirror.requests[PATH]) == 1
    assert target.read_bytes() == DATA


def test_a_list_of_checksums_that_stays_down_leaves_the_check_by_unpacking(mirror, target, capsys):
    mirror.faults["/genome/md5sum.txt"] = [500] * 99
    mirror.faults[PATH] = ["corrupt"]
    download_file(mirror.url + PATH, target)
    assert target.read_bytes() == DATA
    assert "md5sum.txt could not be read" in capsys.readouterr().out


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_announced_before_the_wait(mirror, target, delays, status):
    mirror.faults[PATH], mirror.error_headers = [status], {"Retry-After": "30"}
    Downloader(mirror.url + PATH, notify=delays.append).download(target)
    assert f"answered {status}. Retrying in 30 s" in delays[0]
    assert delays[1:] == [30]


def test_a_long_retry_after_stops_the_download(mirror, target, delays):
    mirror.faults[PATH], mirror.error_headers = [503], {"Retry-After": "3600"}
    with pytest.raises(InputError, match="asks to wait 3,600 s.*run again later"):
        download_file(mirror.url + PATH, target)
    assert not delays


def test_the_workflow_shows_a_wait_on_the_terminal(mirror, target, tmp_path):
    mirror.faults[PATH], mirror.error_headers = [503], {"Retry-After": "1"}
    dataset = f"{{name: a, alignment: '{mirror.url}{PATH}', tree: '((A,B),C)', tile_size: 1kb}}"
    (tmp_path / "config.yaml").write_text(f"download_cache: cache\ndatasets: [{dataset}]")
    assert "answered 503. Retrying in 1 s" in run_workflow(tmp_path, "fetch")


@pytest.mark.skipif(not shutil.which("openssl"), reason="makes a certificate")
def test_an_untrusted_certificate_is_not_tried_again(mirror, target, tmp_path, delays):
    request = "req -x509 -nodes -newkey rsa:2048 -subj /CN=test -keyout key -out certificate"
    run_command(tmp_path, "openssl", *request.split())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    mirror.socket = context.wrap_socket(mirror.socket, server_side=True)
    with pytest.raises(InputError, match="certificate verify failed"):
        download_file(mirror.url.replace("http", "https") + PATH, target, 4)
    assert not delays


def test_runs_on_a_file_system_without_locks_each_get_the_right_bytes(mirror, target, monkeypatch):
    monkeypatch.setattr("fcntl.flock", Mock(side_effect=OSError(errno.ENOLCK, "No locks")))
    mirror.faults[PATH] = ["cut"] * 3
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: download_file(mirror.url + PATH, target), range(4)))
    assert target.read_bytes() == DATA
