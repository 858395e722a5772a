"""`stiri inspect`. Its tables are tested in alignment/inspection/test_inventory.py."""

import subprocess
import sys

import pytest
from alignment.blocks import write_file
from alignment.samples import invoke_cli


@pytest.fixture
def fasta_path(tmp_path):
    return write_file(tmp_path, ">s.1 wild\nAC-\n>s.2\nACG\n", "locus.fa")


def test_fasta_records_are_listed(fasta_path):
    rows = [line.split()[:3] for line in invoke_cli("inspect", fasta_path).stdout.splitlines()]
    assert rows[2:4] == [["s.1", "1", "2"], ["s.2", "1", "3"]]
    assert ["locus", "NA", "2"] in rows


def test_mistyped_reference_gets_a_suggestion(fasta_path):
    assert "Did you mean 's.2'" in invoke_cli("inspect", fasta_path, "--reference", "S.2").stderr


def test_closed_standard_input_is_reported():
    command = ["sh", "-c", 'exec "$@" <&-', "sh", sys.executable, "-m", "stiri", "inspect", "-"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 1
    assert process.stderr.startswith("Error: Standard input is closed")
