"""A stand-in for `schtasks`, as awkward as the real one is reported to be.

It speaks German in an 8-bit code page, rewrites every task, and shares no code with the product.
`install` puts it in a folder for PATH, on POSIX or Windows. POSIX keeps 8 bits of an exit code.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import unicodedata
from pathlib import Path
from urllib.parse import quote, unquote
from xml.etree import ElementTree as ET

NAMESPACE = "http://schemas.microsoft.com/windows/2004/02/mit/task"
DECLARATION = '<?xml version="1.0" encoding="UTF-16"?>\n'
SID = "S-1-5-21-1004336348-1177238915-682003330-1001"
NOT_FOUND, DENIED, INVALID, DISABLED = 0x80070002, 0x80070005, 0x80070057, 0x80041326
BAD_NODE, BAD_VALUE, MISSING, MALFORMED, TOO_MANY = (0x80041300 + n for n in (22, 24, 25, 26, 29))
MESSAGES = {
    NOT_FOUND: "Das System kann die angegebene Datei nicht finden.",
    DENIED: "Zugriff verweigert",
    INVALID: "Ungültige(s) Option/Argument",
    DISABLED: "Die Aufgabe ist deaktiviert.",
}
OPTIONS = {
    "code_page": "cp850",  # or "utf-16", with a byte order mark
    "bulk": "comments",  # or "bare", "no-uri", "cut-off", "fails"
    "denied": [],  # task names; "*" denies the listing
    "refuse": None,  # registering XML that holds this text fails
    "user_as_sid": True,
}
DROPPED = {
    **dict.fromkeys(("Enabled", "AllowStartOnDemand", "AllowHardTerminate"), "true"),
    **dict.fromkeys(("WakeToRun", "Hidden", "RunOnlyIfIdle", "StartWhenAvailable"), "false"),
    "RunLevel": "LeastPrivilege",
    "Priority": "7",
    "StopAtDurationEnd": "false",
}
ADDED = {
    "DisallowStartIfOnBatteries": "true",
    "StopIfGoingOnBatteries": "true",
    "MultipleInstancesPolicy": "IgnoreNew",
    "UseUnifiedSchedulingEngine": "true",
    "IdleSettings/StopOnIdleEnd": "true",
    "IdleSettings/RestartOnIdle": "false",
}
# Windows fits some signs to the control codes that drew them on the first PCs.
GLYPHS = {"\u2022": "\x07", "\u2665": "\x03", "\u00b6": "\x14", "\u00a7": "\x15"}
SECTIONS = ["RegistrationInfo", "Principals", "Settings", "Triggers", "Actions", "Data"]


def install(bin_dir, state_dir, **options):
    """Write `schtasks` into `bin_dir`. Returns the `State`, for looking behind the scenes."""
    bin_dir, state = Path(bin_dir), State(state_dir)
    bin_dir.mkdir(parents=True, exist_ok=True)
    state.tasks.mkdir(parents=True, exist_ok=True)
    state.configure(**options)
    command = [sys.executable, "-I", "-S", __file__]
    if os.name == "nt":
        # A batch file is read in the console's code page, so the state's path is in ASCII.
        line = f"@{subprocess.list2cmdline(command)} {os.fsencode(state.folder).hex()} %*\n"
        (bin_dir / "schtasks.cmd").write_text(line, encoding="oem")
    else:
        line = f'exec {shlex.join(command)} {os.fsencode(state.folder).hex()} "$@"'
        (bin_dir / "schtasks").write_text(f"#!/bin/sh\n{line}\n")
        (bin_dir / "schtasks").chmod(0o755)
    return state


class Failure(Exception):
    pass


class State:
    def __init__(self, folder):
        self.folder = Path(folder).absolute()
        self.tasks = self.folder / "tasks"

    def configure(self, **options):
        assert options.keys() <= OPTIONS.keys()
        (self.folder / "options.json").write_text(json.dumps(self.options | options))

    @property
    def options(self):
        file = self.folder / "options.json"
        return json.loads(file.read_text()) if file.exists() else OPTIONS

    @property
    def calls(self):
        file = self.folder / "calls.log"
        return list(map(json.loads, file.read_text().splitlines())) if file.exists() else []

    def names(self):
        return sorted(unquote(file.name) for file in self.tasks.iterdir())

    def file(self, name):
        """Names ignore case."""
        known = next((each for each in self.names() if each.lower() == name.lower()), name)
        return self.tasks / quote(known, safe="")

    def get(self, name):
        """The task as it is held, with no character lost."""
        if not self.file(name).exists():
            raise Failure(NOT_FOUND)
        return self.file(name).read_text(encoding="utf-8")

    def put(self, name, text):
        """Store a task as it is, with no check and no rewriting."""
        draft = self.folder / f"draft-{os.getpid()}"
        draft.write_text(text, encoding="utf-8")
        draft.replace(self.file(name))

    def edit(self, name, pattern, replacement):
        """Change the first match of a regular expression, as a person might in Task Scheduler."""
        text, found = re.subn(pattern, lambda _: replacement, self.get(name), count=1)
        assert found, f"{name} has no {pattern}"
        self.put(name, text)


def parse(text):
    return ET.fromstring(re.sub(r"<\?xml.*?\?>", "", text).replace(f'xmlns="{NAMESPACE}"', ""))


def serialise(task):
    task.set("xmlns", NAMESPACE)
    ET.indent(task)
    return ET.tostring(task, encoding="unicode")


def element(parent, path):
    for tag in path.split("/"):
        found = parent.find(tag)
        parent = ET.SubElement(parent, tag) if found is None else found
    return parent


def seconds(duration):
    match = re.fullmatch(r"P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?", duration)
    if not match:
        raise Failure(BAD_VALUE)
    days, hours, minutes, rest = map(int, match.groups("0"))
    return ((days * 24 + hours) * 60 + minutes) * 60 + rest


def load(content):
    if content.startswith(b"\xff\xfe"):
        text = content.decode("utf-16")
    elif content.startswith((b"\xef\xbb\xbf", b"\xfe\xff")):
        raise Failure(MALFORMED)
    else:
        text = content.decode("cp1252", "replace")
    if re.match(r"<\?xml[^>]*utf-8", text, re.IGNORECASE) or NAMESPACE not in text:
        raise Failure(MALFORMED)
    try:
        return parse(text)
    except ET.ParseError:
        raise Failure(MALFORMED) from None


def validate(task):
    triggers, principal = task.findall("Triggers/*"), element(task, "Principals/Principal")
    timed = [each for each in triggers if each.tag in ("TimeTrigger", "CalendarTrigger")]
    paths = [*task.iter("Command"), *task.iter("WorkingDirectory")]
    repetitions = [
        (seconds(each.findtext("Interval", "")), seconds(each.findtext("Duration", "P31D")))
        for each in task.iter("Repetition")
    ]
    faults = {
        BAD_NODE: any(section.tag not in SECTIONS for section in task),
        TOO_MANY: len(triggers) > 48,
        MISSING: task.find("Actions/*") is None
        or any(not each.findtext("StartBoundary") for each in timed),
        BAD_VALUE: any(not 0 < len(each.text or "") <= 260 for each in paths)
        or any(not 60 <= interval <= duration for interval, duration in repetitions),
        DENIED: principal.findtext("RunLevel") == "HighestAvailable"
        or principal.findtext("LogonType", "InteractiveToken") != "InteractiveToken"
        or principal.find("GroupId") is not None
        or task.find("Triggers/BootTrigger") is not None
        or any(not each.findtext("UserId") for each in task.iter("LogonTrigger")),
        0x80070534: any("?" in each.text for each in task.iter("UserId")),
    }
    for code, fault in faults.items():
        if fault:
            raise Failure(code)


def rewrite(task, name, options):
    task.set("version", "1.4")
    element(task, "RegistrationInfo/URI").text = "\\" + name
    element(task, "Principals/Principal/UserId").text = SID
    for path, value in ADDED.items():
        added = element(task, f"Settings/{path}")
        added.text = added.text or value
    for parent in list(task.iter()):
        parent[:] = [e for e in parent if e.tag not in DROPPED or DROPPED[e.tag] != e.text]
        if parent.tag in ("Triggers", "Settings", "DaysOfWeek", "Months", "Repetition"):
            parent[:] = sorted(parent, key=ET.tostring, reverse=True)
        if parent.tag in ("Interval", "Duration", "ExecutionTimeLimit"):
            parent.text = "PT{}M{}S".format(*divmod(seconds(parent.text), 60))
        if parent.tag == "UserId" and options["user_as_sid"]:
            parent.text = SID
        if parent.tag == "Command":
            parent.text = re.sub(r"(?i)c:\\windows", lambda _: "C:\\WINDOWS", parent.text)
    task[:] = sorted(task, key=lambda section: SECTIONS.index(section.tag))
    return serialise(task)


def encode(text, code_page):
    """Outside the code page, a letter becomes its look-alike, or a ? for each 16 bits."""

    def fitted(character):
        if character.encode(code_page, "ignore"):
            return character
        plain = GLYPHS.get(character) or unicodedata.normalize("NFD", character)[0]
        return plain if plain.isascii() else "??" if ord(character) > 0xFFFF else "?"

    return re.sub(r"[^\x00-\x7f]", lambda match: fitted(match[0]), text).encode(code_page)


def words_in(arguments):
    """The C runtime's splitting, for systems that have no command line."""
    words, word, quoted, slashes = [], None, False, 0
    for character in arguments + " ":
        if character == "\\":
            slashes += 1
        elif character == '"':
            word = (word or "") + "\\" * (slashes // 2) + '"' * (slashes % 2)
            quoted, slashes = quoted ^ (slashes % 2 == 0), 0
        elif character in " \t" and not quoted:
            if word is not None or slashes:
                words.append((word or "") + "\\" * slashes)
            word, slashes = None, 0
        else:
            word, slashes = (word or "") + "\\" * slashes + character, 0
    return words


def create(state, name, flags):
    task = load(Path(flags["/xml"]).read_bytes())
    if state.file(name).exists() and "/f" not in flags:
        raise Failure(0x800700B7)
    if (refused := state.options["refuse"]) and refused in ET.tostring(task, encoding="unicode"):
        raise Failure(BAD_VALUE)
    validate(task)
    state.put(name, rewrite(task, name, state.options))


def delete(state, name, flags):
    state.get(name)
    if "/f" not in flags:
        raise Failure(INVALID)
    state.file(name).unlink()


def change(state, name, flags):
    task = parse(state.get(name))
    element(task, "Settings/Enabled").text = "false" if "/disable" in flags else "true"
    state.put(name, rewrite(task, name, state.options))


def run(state, name, flags):
    task = parse(state.get(name))
    if task.findtext("Settings/Enabled") == "false":
        raise Failure(DISABLED)
    *earlier, last = task.iterfind("Actions/Exec")
    for action in earlier:
        if process := start(state, action):
            process.wait()
    start(state, last)


def start(state, action):
    program, arguments = (
        re.sub(r"%(\w+)%", lambda m: os.environ.get(m[1].upper(), m[0]), action.findtext(tag, ""))
        for tag in ("Command", "Arguments")
    )
    program = program.strip('"')
    # Wine's wscript knows an engine only by the script's ending.
    arguments = arguments.replace("//E:JScript ", "")
    command = f'"{program}" {arguments}' if os.name == "nt" else [program, *words_in(arguments)]
    # As on Windows, a program that is missing is no error here.
    if os.path.exists(program):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        if os.name == "nt":
            # A task has no standard streams at all.
            no_handles = subprocess.STARTUPINFO(dwFlags=subprocess.STARTF_USESTDHANDLES)
            streams = {"startupinfo": no_handles}
        return subprocess.Popen(
            command,
            cwd=action.findtext("WorkingDirectory", state.folder.anchor),
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
            **streams,
        )
    return None


def query(state, name, flags):
    if name:
        return (DECLARATION + state.get(name) + "\n").replace("\n", "\r\n")
    bulk = state.options["bulk"]
    if "*" in state.options["denied"] or ("/xml" in flags and bulk == "fails"):
        raise Failure(DENIED)
    if "/xml" not in flags:
        rows = (
            f'"\\{each}","Nicht zutreffend","Wird ausgeführt"\n'
            * max(1, state.get(each).count("Trigger>") // 2)
            for each in state.names()
        )
        header = "" if "/nh" in flags else '"Aufgabenname","Nächste Laufzeit","Status"\n'
        return header + "".join(rows)
    text = "".join(
        (f"<!-- \\{each} -->\n" if bulk != "bare" else "")
        + ("" if flags["/xml"] else DECLARATION)
        + f"{state.get(each)}\n\n"
        for each in state.names()
        if each not in state.options["denied"]
    )
    text = re.sub("<URI>.*</URI>", "", text) if bulk == "no-uri" else text
    text = text[: len(text) * 2 // 3] if bulk == "cut-off" else text + "</Tasks>\n"
    return f"<Tasks>\n{text}".replace("\n", "\r\n")


VERBS = {
    "/create": (create, {"/tn", "/xml", "/f"}),
    "/delete": (delete, {"/tn", "/f"}),
    "/change": (change, {"/tn", "/disable", "/enable"}),
    "/run": (run, {"/tn"}),
    "/query": (query, {"/tn", "/xml", "/fo", "/nh"}),
}


def main(state, arguments):
    with open(state.folder / "calls.log", "a") as log:
        log.write(json.dumps(arguments) + "\n")
    action, allowed = VERBS.get(arguments[0].lower(), (None, set()))
    flags, flag = {}, None
    for word in arguments[1:]:
        if re.fullmatch("/[a-zA-Z]+", word):
            flags[flag := word.lower()] = None
        else:
            flags[flag] = word
    name = (flags.get("/tn") or "").removeprefix("\\")
    stream, code = sys.stdout, 0
    try:
        if not action or flags.keys() - allowed - {"/hresult"}:
            raise Failure(INVALID)
        if name in state.options["denied"]:
            raise Failure(DENIED)
        text = action(state, name, flags)
        text = "ERFOLGREICH: Der Vorgang wurde ausgeführt.\n" if text is None else text
    except Failure as failure:
        [code], stream = failure.args, sys.stderr
        text = f"FEHLER: {MESSAGES.get(code, 'Die Aufgaben-XML enthält einen Fehler.')}\n"
    stream.buffer.write(encode(text.replace("\n", "\r\n"), state.options["code_page"]))
    return code and (code - 2**32 if "/hresult" in flags else 1)


if __name__ == "__main__":
    sys.exit(main(State(os.fsdecode(bytes.fromhex(sys.argv[1]))), sys.argv[2:]))
