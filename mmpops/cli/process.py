"""All that a command changes in its process. The library changes none of it."""

import ctypes
import gc
import io
import os
import platform
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# How long torch's idle threads spin. By default they burn the time that another program needs.
_SPINS = '1000'
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
# MMEngine and mmdet import these if they can, for parts that a model folder does not hold.
_OPTIONAL = ('transformers', 'sklearn', 'mmpretrain')


def take_process() -> None:
    """Call it before torch or NumPy is imported."""
    _unwind_on_signals()
    keep_freed_memory()
    if 'OMP_WAIT_POLICY' not in os.environ:
        os.environ.setdefault('GOMP_SPINCOUNT', _SPINS)
    for stream in (sys.stdout, sys.stderr):  # whose encoding may lack a character of a file's name
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors='backslashreplace')


def keep_freed_memory() -> None:
    """Make glibc reuse large blocks. The process then never gives memory back.

    By default it maps each one anew, and the page faults take longer than the arithmetic of
    Swin's first stages.
    """
    if platform.libc_ver()[0] == 'glibc':
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def _unwind_on_signals() -> None:
    """End on SIGTERM and SIGHUP as on Ctrl-C, so that sampled frames are deleted."""
    for name in {'SIGTERM', 'SIGHUP'} & set(dir(signal)):
        if signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))


@contextmanager
def quick_imports(any_model: bool) -> Iterator[None]:
    """Import torch and mmdet without the garbage collector, which never visits them again.

    Unless the command may build ``any_model`` of mmdet's, optional packages look absent meanwhile.
    """
    hidden = [] if any_model else [name for name in _OPTIONAL if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    gc.disable()
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
        gc.freeze()
        gc.enable()
