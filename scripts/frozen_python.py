"""The program inside the single-file executable: as much of `python` as Wirecode needs.

Wirecode starts `sys.executable` for hook matchers, the background server and the demo's tests.
Because this takes the same `[-BEIPS] (-m MODULE | -c CODE) ARGS`, none of them knows it is frozen.
"""

import os
import runpy
import sys

# The loader has read these by now. The user's commands must not get the bundle's libraries.
if (original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None)) is not None:
    os.environ["LD_LIBRARY_PATH"] = original
elif os.environ.get("LD_LIBRARY_PATH") == sys._MEIPASS:
    del os.environ["LD_LIBRARY_PATH"]
for name in [name for name in os.environ if name.startswith("_PYI_")]:
    del os.environ[name]

start = next(n for n, word in enumerate(sys.argv) if word in ("-m", "-c"))
options, (kind, target, *arguments) = set(sys.argv[1:start]), sys.argv[start:]
sys.argv = [kind, *arguments]
sys.dont_write_bytecode = True
if not options & {"-I", "-P"}:
    sys.path.append(os.getcwd())
if kind == "-m":
    runpy.run_module(target, run_name="__main__", alter_sys=True)
else:
    exec(target, {"__name__": "__main__"})
