"""Editing the file. The page sends its text with the text that it began from, and never leaves
until that is saved. When the file has changed meanwhile, it gets the new text to merge with."""

from pathlib import Path
from typing import TypedDict

from flask import Blueprint, redirect, render_template, request, url_for
from werkzeug.wrappers import Response

from reconciler.config.find import new_file_path
from reconciler.config.load import parse
from reconciler.config.problems import InvalidFile, LineProblem
from reconciler.editing.save import save
from reconciler.editing.starter import write_starter
from reconciler.errors import CannotProceed
from reconciler.jobs.history import find_record
from reconciler.jobs.lookup import folder_named
from reconciler.ui.drafts import Draft, Drafts
from reconciler.ui.file_text import LINE_BREAK, FileText
from reconciler.ui.refusals import allowing
from reconciler.ui.scope import in_turn, scope

pages = Blueprint("editor", __name__)


class Answer(TypedDict, total=False):
    findings: str
    draft: str
    """The key under which the text is kept."""
    disk: str
    """The file's text, if that is no longer the base."""
    refusal: str
    plan: str
    """Where to go, now that it is saved."""


@pages.get("/file")
@in_turn
def edit() -> str:
    path, home = scope().chosen_file(), scope().home
    file, drafts = FileText(path, home), Drafts(home, path)
    while (kept := drafts.newest()) and kept.text == file.text:
        drafts.drop(kept.key)
    draft = kept or Draft(file.text, file.text)
    return render_template(
        "editor.html",
        file=str(path),
        files=scope().files(),
        draft=draft,
        key=kept.key if kept else "",
        problems=_problems(file, draft.text, path),
        has_changed=draft.base != file.text,
    )


@pages.post("/file/check")
@in_turn
def check() -> Answer:
    path, draft = scope().chosen_file(), _sent()
    key = _keep(path, draft)
    file = FileText(path, scope().home)
    return _answer(file, draft, _problems(file, draft.text, path)) | key


@pages.post("/file")
@in_turn
def submit() -> Answer:
    path, draft = scope().chosen_file(), _sent()
    file = FileText(path, scope().home)
    problems = _problems(file, draft.text, path)
    answer = _answer(file, draft, problems)
    if "disk" not in answer:
        try:
            if problems:
                raise CannotProceed("The file has problems.")
            if draft.text != file.text:
                save(path, file.as_bytes(draft.text), expected=file.data)
        except CannotProceed as error:
            answer["refusal"] = str(error)
        else:
            Drafts(scope().home, path).drop(request.form["draft"])
            return answer | {"draft": "", "plan": url_for("plan.show", file=path)}
    return answer | _keep(path, draft)


@pages.post("/file/starter")
@in_turn
def begin() -> Response:
    write_starter(path := new_file_path(None))
    return redirect(url_for("editor.edit", file=path.resolve()), 303)


@pages.post("/jobs/<name>/runs/<run_id>/allow")
@in_turn
def propose(name: str, run_id: str) -> Response:
    """The edit that would allow what a run was refused becomes unsaved text."""
    home, file = scope()
    folder = folder_named(home, name, file)
    plan, draft = allowing(folder, find_record(folder, run_id))
    key = Drafts(home, plan.draft.path).keep(draft, "")
    return redirect(url_for("editor.edit", file=plan.draft.path, proposed=key, _anchor=name), 303)


def _sent() -> Draft:
    return Draft(*(LINE_BREAK.sub("\n", request.form[name]) for name in Draft._fields))


def _keep(path: Path, draft: Draft) -> Answer:
    """On a full disk the answer has no key, and the page asks before it is left."""
    try:
        return {"draft": Drafts(scope().home, path).keep(draft, request.form["draft"])}
    except OSError:
        return {}


def _answer(file: FileText, draft: Draft, problems: list[LineProblem]) -> Answer:
    has_changed = file.text not in (draft.base, draft.text)
    findings = render_template("findings.html", problems=problems, has_changed=has_changed)
    return {"findings": findings, "disk": file.text} if has_changed else {"findings": findings}


def _problems(file: FileText, text: str, path: Path) -> list[LineProblem]:
    if lost := file.lost_covers(text):
        return lost
    try:
        parse(file.as_bytes(text), path)
    except InvalidFile as invalid:
        return invalid.problems
    return []
