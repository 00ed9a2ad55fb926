"""Sets up a process that runs one command and ends."""

import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# How long torch's idle threads spin. By default they burn the time that another program needs.
_SPINS = '1000'
# MMEngine and mmdet import these if they can, for parts that a model folder does not hold.
_OPTIONAL = ('transformers', 'sklearn', 'mmpretrain')


def take_process() -> None:
    """Call it before torch or NumPy is imported."""
    _unwind_on_signals()
    if 'OMP_WAIT_POLICY' not in os.environ:
        os.environ.setdefault('GOMP_SPINCOUNT', _SPINS)
    for stream in (sys.stdout, sys.stderr):  # whose encoding may lack a character of a file's name
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors='backslashreplace')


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
