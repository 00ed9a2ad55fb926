"""The same as ``mmpops train``."""

import sys

from mmpops.cli import main

if __name__ == '__main__':
    sys.argv.insert(1, 'train')
    sys.exit(main())
