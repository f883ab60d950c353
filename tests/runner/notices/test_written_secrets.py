"""A secret that is written out in the file is hidden too, and `validate` points it out."""

import pytest

from reconciler.config.written_secrets import without_secrets
from runner.model.credentials import masked_command, shown_value
from tests.testbed.beats import Beats

H = "[hidden]"


@pytest.mark.parametrize(
    "line",
    [
        "dump --password=% shop",
        "dump --password % shop",
        "dump --db-password='%' shop",
        'dump --api-key "%"; next',
        "dump \\\n  --password \\\n  % shop",
        "# it's nightly\ndump --password='%'",
        "PGPASSWORD=% pg_dump shop | gzip",
        "export AWS_SECRET_ACCESS_KEY=%; aws s3 ls",
        "$env:DB_PASSWORD = '%'; dump",
        "Connect-Shop -Password %",
        "mysqldump -u root -p% shop",
        "sshpass -p % ssh host",
        "redis-cli -a % save",
        "curl -fsu me:% https://h/",
        "curl -H 'Authorization: Bearer %' https://h/",
        'curl -H "X-Api-Key: %" https://h/',
        """curl -d '{"password": "%"}' https://h/""",
        'curl -d "{\\"token\\": \\"%\\"}" https://h/',
        "curl 'https://h/?token=%&page=2'",
        "psql postgres://me:%@host/shop",
        "redis-cli -u redis://:%@host",
        "openssl enc -pass pass:% -in a",
        "ssh host \"dump --password='%' shop\"",
        "sqlcmd 'Server=a;Password=%;Database=b'",
    ],
)
@pytest.mark.parametrize("password", ["cat", "hunter2!x"])
def test_a_password_is_found_however_a_command_passes_it(line, password):
    assert masked_command(line.replace("%", password)) == line.replace("%", H)


@pytest.mark.parametrize(
    "command",
    ["a --password='%'", "a '--password=%'", ("a", "--password", "%"), ("a", "--password=%", "b")],
)
@pytest.mark.parametrize("password", ["p&s$;w(0)rd", "two words", 'a"b@c/d'])
def test_a_quoted_password_is_hidden_whole(command, password):
    def filled(value):
        if isinstance(command, str):
            return command.replace("%", value)
        return tuple(word.replace("%", value) for word in command)

    assert masked_command(filled(password)) == filled(H)


@pytest.mark.parametrize(
    "command",
    [
        *(f"a --password=x{tail}" for tail in (";evil", "&evil", "|evil", "$(evil)", "`evil`")),
        'a --password="x$(evil)"',
        "a --password\nevil",
        "a --password ; evil",
        "echo 'password=';evil;echo ''",
        "eval token='x;evil'",
        "ssh host dump --password='x;evil'",
        "echo token='x;evil' | sh",
        "sh -c 'TOKEN=x;evil'",
        ("sh", "-c", "TOKEN=x evil"),
        "TOKEN=evil; $TOKEN",
        "evil --password=evil",
        "restic --password-command 'evil show'",
        "GIT_ASKPASS=evil git push",
        "psql postgres://me:x;evil@host",
    ],
)
def test_a_mask_never_hides_a_command(command):
    assert "evil" in str(masked_command(command))


@pytest.mark.parametrize(
    "line",
    [
        'dump --password="$DB" --token ${T} --password-file pw.txt --no-password shop',
        "sort --key=2,2n a; aws s3api get-object --key backups/2027.tar",
        "mkdir -p out; mysql -p shop; psql --password shop; ssh -p 22 host",
        "curl --key ./id.pem --max-tokens 400 https://host:8080/a@b",
        "echo 'passed: 12'; git log --author=me",
    ],
)
def test_what_is_no_password_is_shown(line):
    assert masked_command(line) == line


def test_a_variable_that_holds_a_command_is_shown():
    assert shown_value("RESTIC_PASSWORD_COMMAND", "pass show restic") == "pass show restic"


def test_no_output_or_record_holds_a_secret_that_is_written_out(user):
    say = "echo --password=hunter2{} postgres://me:hunter2url@host $DB_PASSWORD".format
    job = Beats(
        user,
        env={"DB_PASSWORD": "hunter2env"},
        command=say("a"),
        precheck=say("b"),
        watch_command=["echo", "--token", "hunter2c"],
        verify=say("d") + "; false",
        wrap="env API_TOKEN=hunter2e",
        notify_command=f"cat > told; {say('f')} >&2; false",
    )
    assert "--password=[secret] postgres://me:[secret]@host [secret]" in job.beat().summary
    shown = [job.plan, (user.work / "told").read_text()]
    edits = {"command": f"{say('a')}\n{say('g')}", "watch_command": ["echo", "--token", "hunter2h"]}
    user.write({"job": job.keys | edits})
    for command in (
        *("plan", "status", "status job", "run job --dry-run", "runs job latest", "logs job"),
        *("doctor", "validate"),
    ):
        shown += [user.heartbeats(*command.split(), *more, code=None) for more in ([], ["--json"])]
    for name, more in (("b", []), ("c", ["--json"])):
        flags = ["--every", "1h", "--command", say("i"), "--env", "DB_PASSWORD=hunter2j"]
        shown += [user.heartbeats("add", name, *flags, *more)]
        shown += [user.heartbeats("remove", name, *more)]
    kept = [path for path in job.folder.path.rglob("*") if path.is_file()]
    shown += [path.read_text() for path in kept if path != job.folder.job]
    assert [text for text in shown if "hunter2" in text] == []


FILE = """\
defaults:
  env: {DB_PASSWORD: hunter2, MODE: fast}
jobs:
  a:
    every: 1h
    command: |
      echo é
      dump --password=hunter2
    verify: [check, --token, 'hunter2''s']
    overrides:
      windows:
        precheck: "psql postgres://me:hunter2@host"
"""


def test_validate_points_out_each_secret_by_line_and_still_passes(user):
    (user.work / "heartbeats.yaml").write_text(FILE)
    answer, said = user.json("validate"), user.heartbeats("validate")
    assert answer["valid"]
    assert [each["line"] for each in answer["warnings"]] == [2, 8, 9, 12]
    assert all("`secrets`" in each["fix"] for each in answer["warnings"])
    assert "heartbeats.yaml:2: warning: `env.DB_PASSWORD`" in said
    assert "hunter2" not in said


@pytest.mark.parametrize("mistake", ["", "  b: [\n"])
def test_the_files_text_is_shown_without_its_secrets(mistake):
    text = FILE.replace("""    verify: [check, --token, 'hunter2''s']\n""", "") + mistake
    assert without_secrets(text) == text.replace("hunter2", H)


@pytest.mark.parametrize("keys", [{"prompt": "Hi"}, {"wrap": "a --token hunter2 'open"}])
def test_an_error_quotes_a_command_without_its_password(user, keys):
    user.write({"a": {"every": "1h", "command": "a --password=hunter2", **keys}})
    said = user.heartbeats("validate", code=2)
    assert H in said
    assert "hunter2" not in said


@pytest.mark.parametrize(
    "keys",
    [
        {"command": ["PGPASSWORD=hunter2", "psql"]},
        {"prompt": "Hi", "allow": "curl -u me:hunter2 https://h"},
    ],
    ids=["taken for a program", "in a rule"],
)
def test_the_plan_hides_a_password_wherever_it_quotes_a_command(user, keys):
    user.write({"a": {"every": "1h", **keys}})
    plan = user.heartbeats("plan", code=None)
    assert H in plan
    assert "hunter2" not in plan
    assert len(user.json("validate")["warnings"]) == 1


def test_a_plain_word_that_a_command_passes_as_a_password_is_hidden_and_pointed_out(user):
    keys = {"at": "03:07", "command": 'echo --password="$DB"', "env": {"DB": "swordfish"}}
    shown = user.apply({"job": keys}) + user.heartbeats("run", "job", "--dry-run")
    user.write({"job": keys | {"env": {"DB": "marlin", "SHOP": "north"}}})
    shown += user.heartbeats("plan") + user.heartbeats("plan", "--json")
    shown += without_secrets(user.file.read_text())
    assert ("swordfish" in shown, "marlin" in shown, "north" in shown) == (False, False, True)
    assert "`env.DB` seems to hold a secret" in user.heartbeats("validate")
