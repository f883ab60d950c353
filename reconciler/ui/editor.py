"""Editing the file. Whatever goes wrong with a save, the typed text comes back."""

import re
from difflib import unified_diff
from pathlib import Path
from secrets import token_hex

from flask import Blueprint, redirect, render_template, request, url_for
from werkzeug.wrappers import Response

from reconciler.config.config import digest_of
from reconciler.config.document import decode, encoding_of
from reconciler.config.load import parse, read
from reconciler.config.problems import InvalidFile, LineProblem, Problems
from reconciler.config.written_secrets import without_secrets
from reconciler.editing.save import save
from reconciler.errors import CannotProceed
from reconciler.ui.scope import in_turn, scope

_LINE_BREAK = re.compile(r"\r\n?|\n")

_COVERS: dict[str, str] = {}
"""What stands in the editor for each secret that is written out. It is put back before a save."""

pages = Blueprint("editor", __name__)


@pages.get("/file")
@in_turn
def edit() -> str:
    path = scope().chosen_file()
    data = read(path)
    return _page(path, _text(data, path), digest_of(data), _problems(data, path))


@pages.post("/file/check")
@in_turn
def check() -> str:
    path = scope().chosen_file()
    on_disk = _on_disk(path)
    return render_template(
        "findings.html",
        problems=_problems(_typed(like=on_disk), path),
        has_changed=digest_of(on_disk) != request.form["base"],
    )


@pages.post("/file")
@in_turn
def submit() -> Response | tuple[str, int]:
    """`base` is the digest of what the user began from, `merged` of what they were shown since."""
    text, base = _LINE_BREAK.sub("\n", _form_text()), request.form["base"]
    path, problems = Path(request.args.get("file", "")), list[LineProblem]()
    try:
        path = scope().chosen_file()
        on_disk = _on_disk(path)
        data, digest = _typed(like=on_disk), digest_of(on_disk)
        problems = _problems(data, path)
        if text != (current := _text(on_disk, path)):
            if digest not in (base, request.form.get("merged")):
                lines = _covered(current).split("\n"), _covered(text).split("\n")
                conflict = list(unified_diff(*lines, lineterm="", n=2))[2:]
                return _page(path, text, base, problems, conflict=conflict, seen=digest), 409
            if not problems:
                save(path, data, expected=on_disk)
        if problems:
            return _page(path, text, digest, problems, refusal="The file has problems."), 422
    except CannotProceed as error:
        return _page(path, text, base, problems, refusal=str(error)), 409
    return redirect(url_for("plan.show", file=path), 303)


def _page(path: Path, text: str, base: str, problems: list[LineProblem], **trouble: object) -> str:
    return render_template(
        "editor.html",
        file=str(path),
        files=scope().files(),
        text=_covered(text),
        base=base,
        problems=problems,
        has_changed=False,
        **{"conflict": None, "refusal": None} | trouble,
    )


def _covered(text: str) -> str:
    return without_secrets(
        text, lambda value: _COVERS.setdefault(value, f"[hidden {token_hex(4)}]")
    )


def _form_text() -> str:
    text = request.form["text"]
    for value, cover in _COVERS.items():
        text = text.replace(cover, value)
    return text


def _on_disk(path: Path) -> bytes:
    return read(path) if path.exists() else b""


def _text(data: bytes, path: Path) -> str:
    return _LINE_BREAK.sub("\n", decode(data, Problems(path)))


def _typed(like: bytes) -> bytes:
    """A browser sends UTF-8 with CRLF. The file keeps its own encoding, mark and line ends."""
    encoding = encoding_of(like)
    old = like.decode(encoding, "replace")
    mark, first_break = "\ufeff" if old.startswith("\ufeff") else "", _LINE_BREAK.search(old)
    text = _LINE_BREAK.sub(first_break[0] if first_break else "\n", _form_text())
    return (mark + text).encode(encoding)


def _problems(data: bytes, path: Path) -> list[LineProblem]:
    try:
        parse(data, path)
    except InvalidFile as invalid:
        return invalid.problems
    return []
