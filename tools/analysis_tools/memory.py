"""Peak memory, for the benchmarks."""

import resource
import sys


def peak_gib(usage: resource.struct_rusage | None = None) -> float:
    """Of this process, or of the one that ``usage`` describes."""
    peak = (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss
    return peak / (2**30 if sys.platform == 'darwin' else 2**20)
