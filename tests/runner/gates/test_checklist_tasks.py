"""What in a checklist is a task, and what is scaffolding."""

import pytest

from runner.gates.checklist import has_task
from tests.testbed.beats import Beats

SCAFFOLDING = [
    "```markdown\n# Keep this file empty to skip the model.\n```",
    "~~~\n// nothing yet\n/* nor\nhere */\n~~~",
    "```\n<!-- add tasks -->\n- [ ]\n```",
    "```sh\n```",
    "    # an indented comment",
    "<!--\n- [ ] an example\n\nmore\n-->",
    "- [ ] <!-- a task -->",
    "[//]: # (a comment)\n%% another %%",
    "---\ntitle: Checks\ntags:\n  - daily\n- home\n---\n# Checks",
    '+++\ntitle = "Checks"\n+++',
    "---\n\n***\n\n___",
    "Checks\n======\n\nDaily checks\n------------",
    "| Task | Due |\n|---|---|\n|  | - |",
    ">\n> > \n> - [ ]",
    "> [!NOTE]",
    "1.\n2. [ ]\n\n-\n  -",
    "- [x] watered the fern\n  and the palm\n- [X] paid",
    "- ~~call back~~",
    "<details open>\n<summary>Later</summary>\n\n<br>&nbsp;\n</details>",
]
TASKS = [
    "```\ndf -h\n```",
    "```markdown\n# Checks\n- water the fern\n```",
    "    check the disk",
    "<!-- note --> call back",
    "<!-- never closed\n- call back",
    "---\n- call back\n---",
    "---\ncall back\n---",
    "---\nTODO: laundry\n---",
    "---\ntasks:\n  - laundry\n---",
    "Call the bank today\n---",
    "## [ ] call back",
    "| Task |\n|---|\n| call back |",
    "> call back",
    "- [x] paid\n  - [ ] file the receipt",
    "- [x] paid\ncall back",
    "[x] paid\n[ ] call back",
    "- ~~Monday~~ Tuesday",
    "<div>call back</div>",
    "<call the bank>",
    "[todo]: laundry",
    "https://example.org/status",
    "- 浇花",
    "- 🪴",
    "> " * 60 + "call back",
]


@pytest.mark.parametrize("text", SCAFFOLDING)
def test_scaffolding_is_no_task_and_hides_none(text):
    assert not has_task(text)
    assert has_task(f"{text}\n\n- [ ] call back")


@pytest.mark.parametrize("text", TASKS)
def test_a_task_is_found_wherever_it_is_written(text):
    assert has_task(text)


def test_a_checklist_that_is_only_a_fence_with_a_comment_starts_nothing(user):
    job = Beats(user, checklist="HEARTBEAT.md", claude=user.program("never", "exit 1"))
    job.put("HEARTBEAT.md", SCAFFOLDING[0])
    assert job.is_quiet()
