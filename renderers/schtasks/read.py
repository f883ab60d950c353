"""Task XML as an entry. It is read for its meaning, since Windows rewrites what it is given."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from xml.etree.ElementTree import Element, ParseError, fromstring, indent, tostring

from renderers.entry import Entry
from renderers.schtasks import command_line, description
from renderers.schtasks.read_triggers import in_words, read_triggers
from renderers.schtasks.settings import PRINCIPAL, SETTINGS, is_true
from renderers.schtasks.write import NAMESPACE, task_file

LOSSY = "lost characters"

_TASK = re.compile(r"<Task[\s>].*</Task>", re.DOTALL)
# A console's look-alike for a sign such as a bullet may be a control code, which XML forbids.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f]")
_SERVICE_ACCOUNTS = {
    "S-1-5-18": "SYSTEM",
    "S-1-5-19": "LOCAL SERVICE",
    "S-1-5-20": "NETWORK SERVICE",
}
_PRESENT_ONLY_IF_SET = {
    "RestartOnFailure": "restarts on failure",
    "DeleteExpiredTaskAfter": "deletes itself",
    "MaintenanceSettings": "runs as maintenance",
}


def read_task(job: str, text: str, user: str, today: date) -> Entry:
    """A task that cannot be understood has no marker. `user` is the current account."""
    # The declaration is left behind, because it claims UTF-16 whatever the bytes were.
    found = _TASK.search(text)
    text = _CONTROL.sub("?", (found[0] if found else text).replace("\r", ""))
    entry = Entry(job)
    try:
        task = fromstring(text.replace(f'xmlns="{NAMESPACE}"', "", 1))
        if task.tag != "Task":
            raise ValueError("not a task")
        for element in task.iter():
            element.text = (element.text or "").strip(" \t\n")
        entry = _entry(job, task, today)
        if "?" in text or not text.isascii():
            text = _repaired(task, entry, user)
    except (ParseError, ValueError) as error:
        entry = Entry(job, settings={"unreadable": str(error)})
    return replace(entry, native=task_file(entry, text))


def _entry(job: str, task: Element, today: date) -> Entry:
    notes = task.findtext("RegistrationInfo/Description", "")
    schedule = read_triggers(task, today)
    guard_action, action = _actions(task)
    seen = _command(action)
    command = description.recover(notes, seen)
    guard = "".join(_command(guard_action)[-1:])
    if seen and guard.startswith(seen[-1]):
        # It lies in the command's folder, whose name has lost the same characters.
        guard = command[-1] + guard.removeprefix(seen[-1])
    settings = dict(_settings(task)) | schedule.settings
    if description.is_lossy(notes, [*command, settings.get("working directory", "")]):
        settings[LOSSY] = "a ? may stand for a character that schtasks cannot print"
    return Entry(
        job,
        marker=description.marker_in(notes),
        command=command,
        wakes=schedule.wakes,
        enabled=is_true(task.findtext("Settings/Enabled", "true")),
        wake_computer=is_true(task.findtext("Settings/WakeToRun", "false")),
        at_login=schedule.at_login,
        guard=guard,
        settings=settings,
    )


def _actions(task: Element) -> tuple[Element | None, Element | None]:
    """The guard's, and the command's."""
    first, second, *_ = *task.iterfind("Actions/Exec"), None, None
    host = " ".join(_command(first)[:-1]).lower()
    is_guard = second is not None and host == " ".join(command_line.SCRIPT_HOST).lower()
    return (first, second) if is_guard else (None, first)


def _command(action: Element | None) -> tuple[str, ...]:
    if action is None:
        return ()
    return command_line.split(action.findtext("Command", ""), action.findtext("Arguments", ""))


def _settings(task: Element) -> Iterator[tuple[str, str]]:
    for path, settings in (("Settings", SETTINGS), ("Principals/Principal", PRINCIPAL)):
        values = {each.tag: each.text for each in task.iterfind(f"{path}/*")}
        for tag, setting in settings.items():
            yield setting.name, setting.shown(values.get(tag) or setting.default)
    yield from (
        (_PRESENT_ONLY_IF_SET[each.tag], "yes")
        for each in task.iterfind("Settings/*")
        if each.tag in _PRESENT_ONLY_IF_SET
    )
    # A person's account comes back as a name or as a SID, so it cannot be compared.
    service = _SERVICE_ACCOUNTS.get(task.findtext("Principals/Principal/UserId", ""))
    if account := task.findtext("Principals/Principal/GroupId", service):
        yield "runs as", account
    if folder := task.findtext("Actions/Exec/WorkingDirectory"):
        yield "working directory", folder
    known = _actions(task)
    if others := [in_words(each) for each in task.iterfind("Actions/*") if each not in known]:
        yield "other actions", "; ".join(others)


def _repaired(task: Element, entry: Entry, user: str) -> str:
    """The task with the characters that the code page lost, so that it can be put back."""
    commands = (*command_line.SCRIPT_HOST, entry.guard), entry.command
    for action, command in zip(_actions(task), commands, strict=True):
        if action is not None and command != _command(action):
            for tag, text in zip(("Command", "Arguments"), command_line.join(command), strict=True):
                if (part := action.find(tag)) is not None:
                    part.text = text
    for notes in task.iterfind("RegistrationInfo/Description"):
        notes.text = description.repair(notes.text or "")
    if entry.marker and not user.isascii():
        for account in task.iter("UserId"):
            if not (account.text or "").startswith("S-1-"):
                account.text = user
    task.set("xmlns", NAMESPACE)
    indent(task)
    return tostring(task, encoding="unicode")
