"""The same as ``mmpops test``."""

import sys

from mmpops.cli import main

if __name__ == '__main__':
    sys.argv.insert(1, 'test')
    sys.exit(main())
