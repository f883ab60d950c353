"""How a target, a screen and a reply are read."""

import pytest

from runner.model.receipt import BadReceipt, Receipt
from runner.workers.tmux.input_box import holds_only, typed_text
from runner.workers.tmux.pane import Screen, exact_target
from runner.workers.tmux.session import receipt_in

RULE = "\x1b[38;5;244m" + "─" * 40
ARROW = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}"
SIGN = f"\x1b[39m{ARROW}\N{NO-BREAK SPACE}"
RECEIPT = '{"run_id": "7", "ok": true, "summary": "a {b}"}'


@pytest.mark.parametrize(
    ("target", "exact", "scope"),
    [
        ("work", "=work:", "session"),
        ("=work:", "=work:", "session"),
        ("$1", "$1:", "session"),
        ("work:2", "=work:=2", "window"),
        ("@3", "@3", "window"),
        ("my work:editor.1", "=my work:=editor.1", "pane"),
        ("work.1", "=work:.1", "pane"),
        ("%4", "%4", "pane"),
    ],
)
def test_a_target_matches_by_its_whole_name(target, exact, scope):
    assert exact_target(target) == (exact, scope)


@pytest.mark.parametrize(
    ("box", "column", "typed"),
    [
        ([f"{SIGN}\x1b[7m"], 2, ""),
        ([f"{SIGN}\x1b[7mr\x1b[0;2m\x1b[39mun\x1b[0m \x1b[2mtests"], 2, ""),
        ([f"{SIGN}\x1b[2mrun tests"], 2, ""),
        ([f"{SIGN}\x1b[7mr\x1b[0mun tests"], 2, "run tests"),
        ([f"{SIGN}\x1b[7mr"], 2, "r"),
        ([f"{SIGN}\x1b[38;2;2;2;2mrun tests"], 2, "run tests"),
        ([f"{SIGN}\x1b[38;5;2mrun tests"], 2, "run tests"),
        ([f"{SIGN}/\x1b[2mmodel"], 3, "/model"),
        ([SIGN], 4, " "),
        ([SIGN, "  second line"], 2, "\n  second line"),
        ([f"{ARROW} \x1b[2mdescribe a task for a new session"], 2, None),
        ([f" {ARROW} 1. Yes"], 1, None),
    ],
)
def test_only_a_suggestion_or_nothing_counts_as_an_empty_box(box, column, typed):
    assert typed_text(Screen([RULE, *box, RULE, "  a footer"], column, 1)) == typed


def test_a_box_that_the_cursor_has_left_is_no_box():
    assert typed_text(Screen([RULE, SIGN, RULE, "$ "], 2, 3)) is None


def test_our_prompt_is_recognised_however_it_wraps_and_only_alone():
    assert holds_only("Do it: [Pasted\n  text #12 +9 lines]", "Do it: ")
    for typed in (None, "Do it: ", "xDo it: [Pasted text #1]", "Do it: [Pasted text #1]x"):
        assert not holds_only(typed, "Do it: ")


@pytest.mark.parametrize(
    "reply", [RECEIPT, f"Did {{this}}.\nReceipt: `{RECEIPT}`", f"```json\n{RECEIPT}\n```\n"]
)
def test_a_receipt_ends_a_reply(reply):
    assert receipt_in(reply) == Receipt("7", True, "a {b}")


def test_other_json_and_a_receipt_that_is_only_quoted_are_none():
    for reply in ("", "}", '{"a": 1}', f'{{"example": {RECEIPT}}}', f"I will end with {RECEIPT}."):
        assert receipt_in(reply) is None
    assert isinstance(receipt_in('{"run_id": "7", "ok": "yes", "summary": ""}'), BadReceipt)
