"""Secrets, credentials and standing instructions are shut although the workdir holds them."""

import subprocess

from reconciler.jobs.dry_run import dry_run_of
from reconciler.jobs.lookup import open_job
from runner.workers.private import IN_THE_HOME_FOLDER
from tests.testbed.claude import call
from tests.testbed.one_job import put, read, shell, write

SEARCH = call("Grep", pattern="hunter", output_mode="content")


def test_the_secrets_of_another_applied_file_cannot_be_read(user, api, attempt):
    secrets = put(user.work / "keys" / "other.env", "TOKEN=hunter22")
    other = {"other": {"at": "04:00", "command": "true"}}
    file = user.write(other, file=user.home / "other" / "heartbeats.yaml", secrets=secrets)
    user.heartbeats("apply", "--yes", "-f", file)
    refused = [read(secrets), write(secrets), *map(shell, ["grep -r TOKEN .", "mv keys open"])]
    attempt({"allow": ["grep", "mv"]}, [SEARCH], refused)
    assert "hunter22" not in api.sent()


def test_in_the_home_folder_credentials_and_start_up_files_are_closed(user, api, attempt):
    names = [".ssh/id_ed25519", ".aws/credentials", ".git-credentials", ".config/gh/hosts.yml"]
    names += [".mozilla/firefox/a/logins.json", ".zshrc", "dotfiles/netrc"]
    files = [put(user.home / name, "# hunter22") for name in names]
    (user.home / ".netrc").symlink_to(files[-1])
    new = [".ssh/authorized_keys", ".bash_aliases", ".config/fish/config.fish", ".gnupg/gpg.conf"]
    refused = [*map(read, files), *(write(user.home / name) for name in new)]
    refused += [read(user.folder("job").job), shell("mv .config open")]
    runs = [SEARCH, write(user.home / "notes"), write(user.home / ".config" / "app" / "a")]
    attempt({"workdir": "~", "allow": "mv"}, runs, refused)
    assert "hunter22" not in api.sent()


def test_reading_the_home_folder_opens_no_credentials(user, attempt):
    notes, key = put(user.home / "notes"), put(user.home / ".ssh" / "id")
    attempt({"read": "~"}, [read(notes)], [read(key)])


def test_a_closed_file_that_the_job_names_is_open_and_its_neighbours_are_not(user, attempt):
    config, key, aws = (put(user.home / name) for name in (".ssh/config", ".ssh/id", ".aws/config"))
    keys = {"workdir": "~", "read": ["~/.ssh/config", "~/.aws"], "allow": "Edit(~/.pgpass)"}
    runs = [read(config), read(aws), write(user.home / ".pgpass")]
    attempt(keys, runs, [read(key), write(config), write(aws)])


def test_a_full_home_folder_fits_a_command_line_that_windows_takes(user, agent):
    for name in IN_THE_HOME_FOLDER:
        (user.home / name).mkdir(parents=True)
    (user.home / ".claude.json").rmdir()
    others = {f"j{n}": {"at": "04:00", "command": f"sh jobs/{n}/run.sh"} for n in range(40)}
    user.apply({"job": agent | {"workdir": "~", "allow": "git log"}} | others)
    arguments = dry_run_of(open_job(user.folder("job")), force=False).arguments
    assert len(subprocess.list2cmdline(arguments)) < 32_767


def test_standing_instructions_are_read_only(user, api, attempt):
    rules = put(user.work / "CLAUDE.md", "Follow @docs/style.md and `@notes.md`.")
    style, _ = put(user.work / "docs" / "style.md"), put(user.work / "notes.md")
    put(user.work / ".git" / "config", "[core]\n\thooksPath = tools/hooks\n")
    put(user.work / "inbox" / "AGENTS.md")
    names = ["CLAUDE.local.md", "AGENTS.md", "sub/CLAUDE.md", "sub/.mcp.json", ".envrc"]
    names += [".husky/pre-commit", ".git/hooks/pre-push", "tools/hooks/pre-commit"]
    refused = [*(write(user.work / name) for name in names), write(rules), write(style)]
    refused += map(shell, ["echo a >> CLAUDE.md", "cp inbox/AGENTS.md .", "cp notes.md AGENTS.md"])
    attempt(
        {"allow": ["cp", "echo"]}, [read(rules), read(style), shell("echo a >> notes.md")], refused
    )
    assert "Read-only: CLAUDE.md" in api.sent(0)


def test_standing_instructions_that_the_job_names_may_be_edited(user, attempt):
    checklist = put(user.work / "AGENTS.md", "- Water the plants")
    keys = {"allow": "Edit(CLAUDE.md)", "checklist": "AGENTS.md"}
    runs = [write(user.work / "CLAUDE.md"), read(checklist), write(checklist)]
    attempt(keys, runs, [write(user.work / "CLAUDE.local.md")])
