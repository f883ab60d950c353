"""The user's own text files that a job points to, read afresh at each run."""

from runner.model.causes import Cause
from runner.model.verdict import Halt, fail

LARGEST_BYTES = 256 * 2**10


def read_document(key: str, path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig") as document:
            text = document.read(LARGEST_BYTES + 1)
    except OSError as error:
        problem, fix = f"cannot be read ({error.strerror})", f"restore it, or correct `{key}`"
    except UnicodeError:
        problem, fix = "is not UTF-8 text", "save it as UTF-8"
    else:
        if len(text) <= LARGEST_BYTES:
            return text.strip()
        problem = f"is over {LARGEST_BYTES // 2**10} KiB"
        fix = "move the bulk to files that it names"
    raise Halt(fail(Cause.PROMPT, f"{key} {path} {problem}", fix))
