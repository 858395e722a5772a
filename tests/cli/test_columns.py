"""`stiri columns`."""

import gzip
import os
import signal
import subprocess
import sys

import pytest
from alignment.blocks import format_maf, write_file
from alignment.samples import IRREGULAR_BLOCKS, invoke_cli

# The SIGINT handler is restored because a process that was started in the background ignores it.
STIRI_COMMAND = [
    sys.executable,
    "-c",
    "import signal, stiri.cli; "
    "signal.signal(signal.SIGINT, signal.default_int_handler); stiri.cli.main()",
]


@pytest.fixture
def arguments(tmp_path):
    return ["columns", write_file(tmp_path, format_maf(IRREGULAR_BLOCKS)), "--species", "one,two"]


@pytest.fixture
def accounting_result(tmp_path, arguments):
    mask_path = write_file(tmp_path, "c 0 2\n", "mask")
    return invoke_cli(
        *arguments, "--reference=one", "--duplicates=first", "--mask", mask_path, "--accounting"
    )


def test_compressed_standard_input_is_read():
    process = subprocess.run(
        [*STIRI_COMMAND, "columns", "-", "--species", "two, one", "--reference", "one"],
        input=gzip.compress(format_maf(IRREGULAR_BLOCKS).encode()),
        capture_output=True,
        check=True,
    )
    assert process.stdout == b"#chrom\tstart\tend\ttwo\tone\nd\t7\t9\tGC\tGG\nd\t9\t10\tA\tA\n"


def test_accounting_prints_base_counts_by_reason(accounting_result):
    counts = dict(line.split("\t")[:2] for line in accounting_result.stdout.splitlines())
    assert (counts["used"], counts["coding"], counts["species_missing"]) == ("7", "2", "1")


def test_warning_goes_to_standard_error(accounting_result):
    assert "Warning: The coding mask names no gene on d" in accounting_result.stderr


def test_error_goes_to_standard_error(arguments):
    result = invoke_cli(*arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "--reference" in result.stderr


@pytest.mark.parametrize(
    "signal_number", [signal.SIGTERM, signal.SIGINT], ids=["SIGTERM", "SIGINT"]
)
def test_signal_leaves_no_temporary_file(tmp_path, signal_number):
    with subprocess.Popen(
        [*STIRI_COMMAND, "columns", "-", "--species", "A"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    ) as process:
        # This far exceeds a pipe's capacity, so the command is reading when the write returns.
        process.stdin.write(b"#\n" * 500_000)
        process.stdin.flush()
        assert list(tmp_path.glob("stiri-*"))
        process.send_signal(signal_number)
        process.stdin.close()
        assert (process.wait(), process.stderr.read()) == (-signal_number, b"")
    assert not list(tmp_path.iterdir())


def test_names_that_start_like_formulas_are_escaped(tmp_path):
    path = write_file(tmp_path, "a\ns @A.=c 0 2 + 9 AC\n")
    output = invoke_cli("columns", path, "--species", "@A").stdout
    assert output == "#chrom\tstart\tend\t'@A\n'=c\t0\t2\tAC\n"


def test_lack_of_memory_is_reported_without_a_traceback(tmp_path, monkeypatch):
    def allocate_too_much(*_):
        raise MemoryError

    monkeypatch.setattr("stiri.alignment.store.shard.write_shard", allocate_too_much)
    result = invoke_cli("columns", write_file(tmp_path, ">A\nAC\n"), "--species", "A")
    assert result.stderr.startswith("Error: There is not enough memory")
