"""The same as ``mmpops test``."""

import sys

from mmpops.cli import main

if __name__ == '__main__':
    sys.exit(main(['test', *sys.argv[1:]]))
