import os
import subprocess
import sys
from pathlib import Path


def test_corrupt_files_cause_no_out_of_bounds_access():
    process = subprocess.run(
        [sys.executable, "-m", "alignment.readers.fuzz", "--cases", "1500"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    accepted_count, _, rejected_count, _ = process.stdout.split()
    assert min(int(accepted_count), int(rejected_count)) > 300
