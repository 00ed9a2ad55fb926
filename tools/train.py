"""The same as ``mmpops train``."""

import sys

from mmpops.cli import main

if __name__ == '__main__':
    sys.exit(main(['train', *sys.argv[1:]]))
