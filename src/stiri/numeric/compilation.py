"""The kernel decorator, which sets numba's options and the location of its on-disk cache."""

import hashlib
import inspect
import os
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import llvmlite.binding as llvm
import numba
import platformdirs
from numba.core import event
from numba.core.codegen import get_host_cpu_features

from stiri.sources import collect_imported_files, hash_files

# Sums may be reordered, which lets them vectorise; NaN and infinity keep their IEEE semantics.
_FAST_MATH_FLAGS = {"reassoc", "contract", "arcp", "nsz"}


@cache
def _create_cache_root() -> Path:
    """Return the cache directory: under $NUMBA_CACHE_DIR if it is set, or else the user's.

    If that directory is not writable, fall back to one in the temporary directory.
    """
    override = os.environ.get("NUMBA_CACHE_DIR")
    directory = Path(override) / "stiri" if override else platformdirs.user_cache_path("stiri")
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError:
        directory = Path(tempfile.gettempdir()) / f"stiri-cache-{os.getuid()}"
        directory.mkdir(mode=0o700, exist_ok=True)
        if directory.stat().st_uid != os.getuid():
            # Cached code is executed, so a directory that another user owns is unsafe.
            directory = Path(tempfile.mkdtemp(prefix="stiri-cache-"))
    return directory


@cache
def _get_kernel_cache_directory(module_path: Path) -> Path:
    """Return a directory keyed by the CPU, and by the source of a module and all of its imports.

    Numba checks only the file that defines a kernel, and would load stale code after a change to
    a kernel that it calls or a constant that it reads. Its cache index is also unsafe under
    concurrent writes from different CPU types, such as the nodes of a cluster.
    """
    key = [
        hash_files(collect_imported_files(module_path)),
        llvm.get_host_cpu_name(),
        get_host_cpu_features(),
        os.environ.get("NUMBA_BOUNDSCHECK", ""),
    ]
    digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    name = f"{module_path.parent.name}.{module_path.stem}-{digest}"
    return _create_cache_root() / "kernels" / name


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` with numba on its first call, and cache the machine code on disk."""
    config: Any = numba.config
    previous_directory = config.CACHE_DIR
    config.CACHE_DIR = str(_get_kernel_cache_directory(Path(inspect.getfile(function)).resolve()))
    try:
        jit = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_FAST_MATH_FLAGS)
        return cast(Function, jit(function))
    finally:
        config.CACHE_DIR = previous_directory


class _CompilationListener(event.Listener):
    """Explains the delay when a process first compiles one of stiri's kernels."""

    has_printed = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.has_printed and compilation.data["dispatcher"].__module__.startswith("stiri."):
            self.has_printed = True
            print("Compiling stiri's kernels, once: this takes under a minute.", file=sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationListener())
