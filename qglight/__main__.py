import sys

from qglight.cli import main

sys.exit(main())
