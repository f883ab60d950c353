"""The file as the editor shows it: plain line ends, and a cover over each secret."""

import hmac
import re
from pathlib import Path
from secrets import token_bytes

from reconciler.config.document import decode, encoding_of
from reconciler.config.load import read
from reconciler.config.problems import LineProblem, Problems, at_line
from reconciler.config.written_secrets import without_secrets
from reconciler.ui.drafts import drafts_folder
from runner.store import make_folder, replace

LINE_BREAK = re.compile(r"\r\n?|\n")
_COVER = re.compile(r"\[hidden [0-9a-f]{8}\]")


class FileText:
    def __init__(self, path: Path, home: Path, data: bytes | None = None) -> None:
        """With `data`, as if the file held that."""
        self.data = data if data is not None else read(path) if path.exists() else b""
        self._home, self._covered = home, dict[str, str]()
        self._plain = LINE_BREAK.sub("\n", decode(self.data, Problems(path)))
        self.text = without_secrets(self._plain, self._cover)

    def as_bytes(self, text: str) -> bytes:
        """Edited text with the secrets back, in the file's own encoding, mark and line ends."""
        encoding = encoding_of(self.data)
        old = self.data.decode(encoding, "replace")
        mark, first_break = "\ufeff" if old.startswith("\ufeff") else "", LINE_BREAK.search(old)
        text = _COVER.sub(lambda cover: self._covered.get(cover[0], cover[0]), text)
        return (mark + LINE_BREAK.sub(first_break[0] if first_break else "\n", text)).encode(
            encoding
        )

    def lost_covers(self, text: str) -> list[LineProblem]:
        cause = "the secret that was hidden here is no longer in the file"
        return [
            at_line(text.count("\n", 0, cover.start()) + 1, cause, "Write the value in its place.")
            for cover in _COVER.finditer(text)
            if cover[0] not in self._covered and cover[0] not in self._plain
        ]

    def _cover(self, secret: str) -> str:
        """The same at each start, so that a draft needs no copy of the secret."""
        digest = hmac.digest(_cover_key(self._home), secret.encode(), "sha256")
        self._covered[cover := f"[hidden {digest[:4].hex()}]"] = secret
        return cover


def _cover_key(home: Path) -> bytes:
    """Without one, a cover on the screen would let anyone test guesses at a password."""
    if not (path := drafts_folder(home) / "cover.key").exists():
        make_folder(path.parent)
        replace(path, token_bytes(32))
    return path.read_bytes()
