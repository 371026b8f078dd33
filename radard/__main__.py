import sys

from radard.cli.main import main

sys.exit(main())
