import sys

from mmpops.cli import main

sys.exit(main())
