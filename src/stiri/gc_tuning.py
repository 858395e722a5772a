"""Garbage collector settings for a process that stiri owns: a command, or a workflow job."""

import atexit
import gc


def reduce_gc_frequency() -> None:
    """Raise the collection threshold, and skip the final collection at exit.

    Imports allocate many objects and little garbage, so the default collections would cost a short
    process most of a second.
    """
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
