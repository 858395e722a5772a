"""`compile_reader_kernels` compiles every kernel that reading an alignment needs."""

import subprocess
import sys
from pathlib import Path

from alignment.blocks import format_emf, format_maf, write_file
from alignment.samples import IRREGULAR_BLOCKS

from stiri.alignment.readers import text_kernels
from stiri.alignment.store import packing_kernels, row_kernels, segment_kernels
from stiri.alignment.store.store import compile_reader_kernels
from stiri.alignment.tiling import read_tiles
from stiri.config.selection import SiteSelection


def find_kernels_compiled_late(directory):
    """Return the kernels that precompilation omits, or that reading compiles for other types."""
    kernels = {
        name: kernel
        for module in (text_kernels, row_kernels, segment_kernels, packing_kernels)
        for name, kernel in vars(module).items()
        if hasattr(kernel, "signatures") and "forceinline" not in kernel.targetoptions
    }
    compile_reader_kernels()
    omitted = [name for name, kernel in kernels.items() if not kernel.signatures]
    for text in (
        format_maf(IRREGULAR_BLOCKS),
        format_emf(IRREGULAR_BLOCKS),
        ">one\nAC\n>two\nAG\n",
    ):
        list(read_tiles(write_file(directory, text), SiteSelection(("one", "two"), "one"), 1))
    return omitted + [name for name, kernel in kernels.items() if len(kernel.signatures) > 1]


def test_precompilation_leaves_no_kernel_to_compile(tmp_path):
    # A new process is needed, because other tests have already called the kernels in this one.
    process = subprocess.run(
        [sys.executable, "-m", "alignment.store.test_precompilation", tmp_path],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert process.stdout == "[]\n", process.stderr


if __name__ == "__main__":
    print(find_kernels_compiled_late(Path(sys.argv[1])))
