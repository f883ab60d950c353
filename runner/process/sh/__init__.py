"""Making every program of a shell line count, in whatever `/bin/sh` is.

No option does that: dash has no `pipefail`, and `-e` passes over `a && b`, substitutions and
background programs. So the line is read, and written out again with a check after each program.
"""
