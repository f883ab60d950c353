"""Writing a shell line out again, with a check after each program that is not a condition."""

import os
import re
import sys
from collections.abc import Sequence
from typing import NamedTuple

from runner.process.sh import helpers
from runner.process.sh.questions import Answers, answers_of, plain_words, program_and_arguments
from runner.process.sh.syntax import (
    Block,
    Body,
    Chain,
    Compound,
    Function,
    Node,
    Pipeline,
    Reader,
    Redirection,
    Simple,
    Unreadable,
    Word,
)

_JUMPS = {"exit", "return", "break", "continue"}
_READS_SHELL = {".", "source", "eval"}
_READS_ALL = {"sort", "wc", "gzip", "xz", "zstd", "bzip2", "tee", "tr", "cut", "uniq", "sha256sum"}
_FOLLOWS = {"-f", "-F", "--follow"}
_WRITER_SECONDS, _FOLLOWER_SECONDS = 60, 2
"""For a silent writer whose reader has left. `tail -f` ends only once its pipe is closed."""
_CANNOT_CHECK = (
    "heartbeats cannot tell the programs of this line apart; move it to a script, "
    "or start it with `set +e;` to go by its exit code alone"
)


class Place(NamedTuple):
    """What a failure means where a command stands."""

    is_condition: bool = False
    takes_answers: bool = False
    goes_on: bool = False
    keeps_pipes: bool = False
    is_asked: bool = False
    """It stands before `&&` or `||`, so what it ends in may be an answer."""
    is_handled: bool = False
    """It stands before the likes of `|| exit 1`, which excuse nothing that fails within it."""


def checked(line: str, shell: str) -> str:
    """A line that cannot be read does not run: the shell says why, or else we do."""
    is_bash = sys.platform == "darwin" or os.path.basename(os.path.realpath(shell)) != "dash"
    try:
        return _Writer(line).script(Reader(line, is_bash).whole())
    except (Unreadable, RecursionError):
        return f"{shell} -nc {_quoted(line)} && echo {_quoted(_CANNOT_CHECK)} >&2; exit 126"


class _Writer:
    def __init__(self, line: str) -> None:
        used = "".join(re.findall(r"(?<![\w-])\d(?=[<>])|(?<=[<>]&)\d", line))
        if len(free := [number for number in (7, 6, 8, 5, 4, 9, 3) if str(number) not in used]) < 2:
            raise Unreadable
        self._report, self._spare = free[:2]
        self._kills = "kill" in line
        self._names_jobs = "$!" in line or "${!}" in line
        self._needs_ids = self._kills or (self._names_jobs and "wait" in line)
        self._traps_errors = "trap" in line and "ERR" in line
        self._has_jobs = self._needs_ids and bool(re.search(r"(?<![&<>])&(?!&)", line))
        self._has_pipes = False
        self._is_off = False
        """Between `set +e` and `set -e`."""
        self._functions: dict[str, Answers] = {}
        self._fatal = {"false"}
        """With the functions that end in a failure, such as `die`."""

    def script(self, block: Block) -> str:
        text = self._shell(block, Place())
        needed = helpers.CHECKS + (helpers.PIPES if self._has_pipes else "")
        needed += helpers.JOBS if self._has_jobs else ""
        return helpers.definitions(needed, self._report, self._spare) + text

    def _shell(self, block: Block, place: Place) -> str:
        """A block that has a shell to itself, and so its own options and background programs."""
        was_off, text = self._is_off, self._block(block, place)
        self._is_off = was_off
        if not self._has_jobs:
            return text
        return f'_hb_code=$? _hb_jobs=; _hb_is "$_hb_code" && :; {text}{self._collect()} '

    def _collect(self) -> str:
        # An EXIT trap may be about to end those that still run.
        return f"_hb_collect {'ended' if self._kills else 'all'} && :;"

    def _block(self, block: Block, place: Place) -> str:
        text = ""
        for chain, following in zip(block, [*block[1:], None], strict=False):
            text += "\n" * chain.lines_before
            if chain.in_background:
                text += self._background(chain, place)
            else:
                here = place._replace(is_asked=False) if following else place
                text += f"{self._chain(chain, _before(following, here))}; "
        return text

    def _background(self, chain: Chain, place: Place) -> str:
        first = chain.pipelines[0].stages[0]
        words = " ".join(plain_words(first))
        unchecked = place._replace(is_condition=True, keeps_pipes=True)
        # A shell that stayed to see how a daemon ends would itself be waited for.
        if "setsid" in words or self._is_off or place.is_condition:
            return f"{self._chain(chain, unchecked)} & "
        is_alone = len(chain.pipelines) == 1 and len(chain.pipelines[0].stages) == 1
        is_program = is_alone and isinstance(first, Simple) and not self._is_function(first)
        if self._needs_ids and (is_program or (self._kills and self._names_jobs and not is_alone)):
            return f"{self._chain(chain, unchecked)} & _hb_started {_name(first)}; "
        # It reports for itself, so how it ends is news only to a `wait` that names it.
        ending = "" if self._needs_ids else " || :"
        return f"{{ {self._chain(chain, place)}{ending}; }} & "

    def _chain(self, chain: Chain, place: Place) -> str:
        text = ""
        for index, pipeline in enumerate(chain.pipelines):
            later, here = chain.operators[index:], place
            if later:
                jumps = _JUMPS.intersection(plain_words(chain.pipelines[index + 1].stages[0])[:1])
                is_test = plain_words(pipeline.stages[0])[:1] in (["["], ["test"])
                is_condition = place.is_condition or "||" in later or bool(jumps) or is_test
                is_handled = place.is_handled or not place.is_condition
                if "||" in later:
                    handler = chain.pipelines[index + later.index("||") + 1]
                    is_handled = is_handled and self._is_fatal(handler.stages[-1])
                elif is_condition:
                    is_handled = place.is_handled
                here = place._replace(
                    is_condition=is_condition, is_asked=True, is_handled=is_handled and is_condition
                )
            text += self._pipeline(pipeline, here) + (f" {later[0]} " if later else "")
        return text

    def _is_fatal(self, node: Node) -> bool:
        """Whether it plainly cannot succeed."""
        if isinstance(node, Compound) and node.keyword in ("{", "("):
            body = node.pieces[1]
            assert isinstance(body, Body)
            *earlier, last = (p.stages[-1] for chain in body.block for p in chain.pipelines)
            may_leave = (
                not isinstance(each, Simple) or _JUMPS.intersection(plain_words(each)[:1])
                for each in earlier
            )
            is_straight = not any(may_leave) and "||" not in body.block[-1].operators
            return is_straight and self._is_fatal(last)
        name, *arguments = plain_words(node) or [""]
        return name in self._fatal or (name in ("exit", "return") and arguments != ["0"])

    def _pipeline(self, pipeline: Pipeline, place: Place) -> str:
        if self._is_off:
            place = place._replace(is_condition=True, keeps_pipes=True, is_handled=False)
        if pipeline.is_negated:
            place = place._replace(is_condition=True, is_handled=False)
        last = pipeline.stages[-1]
        if len(pipeline.stages) > 1:
            text = self._checked(self._pipe(pipeline.stages, place), last, place)
        else:
            text = self._alone(last, place)
        return f"! {text}" if pipeline.is_negated else text

    def _pipe(self, stages: Sequence[Node], place: Place) -> str:
        was_off, texts = self._is_off, []
        for stage in stages:
            takes_answers = place.takes_answers or stage is not stages[-1]
            texts.append(self._node(stage, place._replace(takes_answers=takes_answers)))
            self._is_off = was_off
        asks = isinstance(stages[-1], Simple) and self._answers(stages[-1]).codes
        if place.is_condition and (place.keeps_pipes or (asks and not _keeps_output(stages[-1]))):
            return " | ".join(texts)
        self._has_pipes, report, spare = True, self._report, self._spare
        for index, stage in enumerate(stages):
            reads = "all" if _READS_ALL.intersection(plain_words(stage)[:1]) else "some"
            follows = any(_FOLLOWS.intersection(plain_words(each)) for each in stages[:index])
            wait = _FOLLOWER_SECONDS if follows else _WRITER_SECONDS
            end = f"_hb_end {_name(stage)} '{self._answers(stage).codes}' {reads} {wait}"
            texts[index] = f"{{ _hb_begin {index + 1} && :; ( {texts[index]} ) && :; {end}; }}"
        pipe = f"{{ {' | '.join(texts)}; }} {report}>&1 >&{spare} {spare}>&-"
        mode = "c" if place.is_condition else "-"
        return f"{{ {pipe} | _hb_judge {len(stages)} {mode}; }} {spare}>&1"

    def _alone(self, node: Node, place: Place) -> str:
        if isinstance(node, Compound) and node.keyword not in ("(", "[[", "(("):
            if place.is_condition or not node.redirections:
                return self._node(node, place)
            # Its programs have their own checks. This one is for a file that cannot be opened.
            inside = self._node(node._replace(redirections=[]), place)
            opened = self._redirected(f"{{ {inside}; _hb_code=$?; }}", node.redirections, place)
            check = f"_hb_check {_name(node)} '' -"
            return f'{{ {opened} || {check}; _hb_is "$_hb_code" && :; }}'
        text, words = self._node(node, place), plain_words(node)
        if words[:1] == ["set"]:
            self._follow_options(" ".join(words))
        if words[:1] == ["exit"] and self._has_jobs:
            return f"{{ {self._collect()} {text}; }}"
        if isinstance(node, Function) or _JUMPS.intersection(words[:1]):
            return text
        if _READS_SHELL.intersection(words[:1]) and not place.is_condition:
            # Before `||`, the lines that it reads would be out of the reach of `-e`.
            return f"{{ {text}; {self._checked('_hb_is $?', node, place)}; }}"
        return self._checked(text, node, place)

    def _follow_options(self, command: str) -> None:
        if found := re.match(r"set (?:[-+]\w+ )*?([-+])(?:[a-z]*e|o errexit)", command):
            self._is_off = found[1] == "+"

    def _checked(self, text: str, node: Node, place: Place) -> str:
        if place.is_condition:
            return text
        codes, is_assertion = self._answers(node)
        mode = "a" if place.takes_answers or place.is_asked or not is_assertion else "-"
        check = f"{'_hb_go_on' if place.goes_on else '_hb_check'} {_name(node)} '{codes}' {mode}"
        if self._traps_errors and not codes:
            check = f'{{ _hb_is "$?"; {check}; }}'
        return f"{{ {text} || {check}; }}"

    def _answers(self, node: Node) -> Answers:
        if self._kills and plain_words(node)[:1] == ["wait"]:
            return Answers(helpers.KILLED, False)
        return answers_of(node, self._functions)

    def _is_function(self, node: Node) -> bool:
        return any(name in self._functions for name in plain_words(node)[:1])

    def _node(self, node: Node, place: Place) -> str:
        if isinstance(node, Simple):
            return self._simple(node, place)
        if isinstance(node, Function):
            self._functions[node.name] = Answers(self._answers(node.body).codes, False)
            self._fatal |= {node.name} if self._is_fatal(node.body) else set()
            was_off, self._is_off = self._is_off, False
            body, self._is_off = self._alone(node.body, Place()), was_off
            return f"{node.name}() {{ {body}; }}"
        pieces = []
        for piece in node.pieces:
            if isinstance(piece, Body):
                inside = _within(place, has_own_shell=node.keyword == "(")
                inside = inside._replace(is_condition=inside.is_condition or piece.is_condition)
                write = self._shell if node.keyword == "(" else self._block
                pieces.append(write(piece.block, inside))
            else:
                pieces.append(piece if isinstance(piece, str) else self._word(piece, place))
        return self._redirected(" ".join(pieces), node.redirections, place)

    def _simple(self, command: Simple, place: Place) -> str:
        program = next(iter(program_and_arguments(command)), None)
        texts = []
        for item in command.items:
            if isinstance(item, Redirection):
                texts.append(self._redirection(item, place))
            elif item is program and item.source in self._functions:
                texts.append(f"_hb_as {_mode_of_call(place)} {item.source}")
            elif item is program and item.source == "wait" and self._has_jobs:
                texts.append("_hb_wait")
            else:
                texts.append(self._word(item, place))
        stays_in_shell = (*self._functions, *_READS_SHELL, *_JUMPS, "exec", "wait")
        if program and program.source not in stays_in_shell and "$" not in program.source[:2]:
            # A daemon that kept this open would keep a pipe's judge waiting.
            texts.append(f"{self._report}>&-")
        redirections = [item for item in command.items if isinstance(item, Redirection)]
        return self._with_documents(" ".join(texts), redirections, place)

    def _redirected(self, text: str, redirections: list[Redirection], place: Place) -> str:
        texts = [text, *(self._redirection(each, place) for each in redirections)]
        return self._with_documents(" ".join(texts), redirections, place)

    def _redirection(self, redirection: Redirection, place: Place) -> str:
        return f"{redirection.operator} {self._word(redirection.target, place)}"

    def _with_documents(self, text: str, redirections: list[Redirection], place: Place) -> str:
        documents = [self._word(word, place) for each in redirections for word in each.document]
        return f"{{ {text}\n{''.join(documents)}}}" if documents else text

    def _word(self, word: Word, place: Place) -> str:
        inside = _within(place, has_own_shell=True)._replace(takes_answers=True)
        return "".join(
            part if isinstance(part, str) else self._substitution(*part, inside)
            for part in word.parts
        )

    def _substitution(self, opening: str, body: Block, place: Place) -> str:
        first = body[0].pipelines[0].stages[0] if len(body) == 1 else None
        if isinstance(first, Simple) and [type(item) for item in first.items] == [Redirection]:
            place = place._replace(is_condition=True)  # bash's `$(< file)` must stand alone
        return f"{opening} {self._shell(body, place).removesuffix('; ')} )"


def _within(place: Place, *, has_own_shell: bool) -> Place:
    """A check that ended the line's own shell would keep the handler from running."""
    if not place.is_handled:
        return place
    return place._replace(is_condition=False, is_handled=False, goes_on=not has_own_shell)


def _mode_of_call(place: Place) -> str:
    if place.is_handled or (place.goes_on and not place.is_condition):
        return "ag" if place.takes_answers else "g"
    return "c" if place.is_condition else "a" if place.takes_answers or place.is_asked else "-"


def _before(following: Chain | None, place: Place) -> Place:
    """A line that looks at `$?` deals with the failure itself, unless it only prints the code."""
    node = following.pipelines[0].stages[0] if following else None
    while isinstance(node, Compound) and isinstance(body := node.pieces[1], Body):
        node = body.block[0].pipelines[0].stages[0]
    if node is None or isinstance(node, Function):
        return place
    items = node.items if isinstance(node, Simple) else node.pieces
    readers = [item for item in items if isinstance(item, Word) and item.reads_status]
    if any("PIPESTATUS" in word.source for word in readers):
        return place._replace(is_condition=True, keeps_pipes=True)
    if not readers:
        return place
    if plain_words(node)[:1] in ([], ["["], ["test"], ["exit"], ["return"], ["local"]):
        return place._replace(is_condition=True)
    return place._replace(goes_on=True)


def _keeps_output(node: Node) -> bool:
    return not answers_of(node, {}).is_assertion


def _name(node: Node) -> str:
    """Only ever a program's name, since an argument may be a secret."""
    if isinstance(node, Compound):
        return _quoted({"(": "(...)", "{": "{...}"}.get(node.keyword, node.keyword))
    name = next(iter(plain_words(node)), "")
    return _quoted(name if re.fullmatch(r"[\w.+\[${}:-]+", name) else "-")


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"
