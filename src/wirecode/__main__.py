import sys

if not sys.flags.safe_path and not getattr(sys, "frozen", False):
    del sys.path[0]  # the current folder, whose modules are the project's

from wirecode.cli.main import main

main()
