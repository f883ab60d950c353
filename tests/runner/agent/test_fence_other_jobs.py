"""What one job runs is out of reach of every other job's agent."""

import subprocess
from pathlib import PurePosixPath

import pytest

from reconciler.jobs.dry_run import dry_run_of
from reconciler.jobs.lookup import open_job
from runner.model.job import Job
from runner.model.keys import COMMAND_KEYS
from runner.model.schedule import Schedule
from runner.workers.claude.rules import covering
from runner.workers.scripts import scripts_of
from tests.testbed.claude import receipt
from tests.testbed.one_job import last_record, put, write

DAILY = {"at": "04:00"}
STARTUP = "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup"


def edited_by_the_agent(user, api, paths):
    """Those of the paths that it could write. None exists, so none needs to be read first."""
    for path in paths:
        path.unlink(missing_ok=True)
    api.play(*map(write, paths), receipt())
    user.run("job")
    edited = [path for path in paths if path.exists()]
    assert len(last_record(user).refused) == len(paths) - len(edited)
    return edited


def test_it_edits_no_script_prompt_or_playbook_of_another_job(user, api, agent):
    names = ("backup.sh", "prompt.md", "playbook.md", "check.py", "list.md", "notes.md")
    paths = [put(user.work / name) for name in names]
    others = {
        "backup": DAILY | {"command": "sh -e backup.sh"},
        "prompted": agent | {"prompt": None, "prompt_file": "prompt.md"},
        "skilled": agent | {"prompt": None, "skill": "playbook.md"},
        "listed": agent | {"checklist": "list.md"},
    }
    others = {name: {k: v for k, v in keys.items() if v} for name, keys in others.items()}
    user.apply({"job": agent} | others)
    elsewhere = {"far": DAILY | {"command": f"python3 {user.work}/check.py"}}
    file = user.write(elsewhere, file=user.home / "other" / "heartbeats.yaml")
    user.heartbeats("apply", "--yes", "-f", file)
    assert edited_by_the_agent(user, api, paths) == paths[-2:]


def test_it_edits_the_script_of_no_key_that_is_a_command(user, api, agent):
    paths = [put(user.work / f"{name}.sh") for name in (*COMMAND_KEYS, "free")]
    commands = {key: f"sh {key}.sh" for key in COMMAND_KEYS}
    user.apply({"job": agent, "other": DAILY | commands})
    assert edited_by_the_agent(user, api, paths) == paths[-1:]


def test_hundreds_of_jobs_are_protected_by_a_command_line_that_windows_takes(user, api, agent):
    scripts = [f"bin/{n}.sh" if n % 2 else f"jobs/{n}/run.sh" for n in range(300)]
    user.apply(
        {"job": agent} | {f"j{n}": DAILY | {"command": f"sh {s}"} for n, s in enumerate(scripts)}
    )
    arguments = dry_run_of(open_job(user.folder("job")), force=False).arguments
    assert len(subprocess.list2cmdline(arguments)) < 32_767
    assert any(argument.endswith(f"{user.home}/{STARTUP}/**)") for argument in arguments)
    paths = [user.work / name for name in (*scripts[-2:], "jobs/2/notes.md", "bin/notes.md")]
    assert edited_by_the_agent(user, api, paths) == paths[-2:]


def test_a_pattern_never_covers_the_jobs_own_checklist():
    prompts = [PurePosixPath(f"/work/{letter}{n}.md") for letter in "abc" for n in range(99)]
    patterns = covering(prompts, 2, spared=[PurePosixPath("/work/HEARTBEAT.md")])
    assert list(map(str, patterns)) == ["/work/a*.md", "/work/b*.md", "/work/c*.md"]


@pytest.mark.parametrize(
    ("command", "script"),
    [
        ("cd tools && ./backup.sh", "/work/tools/backup.sh"),
        (("bash", "-eo", "pipefail", "-c", "./dump | gzip > db.gz"), "/work/dump"),
        ("echo begin\nsh -e backup", "/work/backup"),
    ],
)
def test_a_script_is_found_behind_cd_and_a_shells_options(command, script):
    assert script in scripts_of(Job("job", Schedule(), "/work", command=command))
