"""From a refused call to its obstacle, and to the grants that would let it through.

Grants are tried on the fence that they would make, so none is offered that `deny` would beat.
"""

import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

from runner.model.job import Job
from runner.model.refusal import NETWORK, Grant, GrantKey, Obstacle, Refusal, Risk, blocked_host
from runner.model.text import one_line
from runner.process.run import Run
from runner.workers.claude.events import Call
from runner.workers.claude.fence import DELETING, DELETING_ON_WINDOWS, Fence, build_fence, reach_of
from runner.workers.claude.guard import Guard, Objection
from runner.workers.claude.invocation import Invocation
from runner.workers.claude.needs import Needs, fixed_part
from runner.workers.claude.places import Places
from runner.workers.claude.rules import SHELLS, rule_path, rules_for, tool_of
from runner.workers.paths import located
from runner.workers.private import IN_THE_HOME_FOLDER, STANDING
from runner.workers.scripts import scripts_of

_READING, _EDITING = ("Read", "Glob", "Grep"), ("Edit", "Write", "NotebookEdit")
_HOST = r"(?ai)(\w+([.-]+\w+)*|\[[0-9a-f:]+\])(:\d{1,5})?"
"""One host, and no pattern."""
_ANY_COMMAND = tuple(
    Grant(GrantKey.ALLOW, item) for item in (SHELLS[0], *DELETING, *DELETING_ON_WINDOWS)
)


class _Blocked(Exception):
    def __init__(self, obstacle: Obstacle, culprit: str | Path = "") -> None:
        self.obstacle, self.culprit = obstacle, str(culprit)


class Refusals:
    def __init__(self, run: Run, invocation: Invocation, folders: Mapping[str, Path]) -> None:
        """`folders` says where the agent stood for each shell line."""
        self._run, self._job, self._folders = run, run.job, folders
        self._user, self._fence = invocation.user, invocation.fence
        self._workdir, self._home, _ = self._fence.spelling
        self._fences: dict[tuple[Grant, ...], Fence] = {(): self._fence}

    def of(self, call: Call) -> Refusal:
        redact = self._run.secrets.redact
        shown = Refusal(one_line(call.tool, 200), one_line(redact(call.subject), 200))
        try:
            grants = tuple(dict.fromkeys(self._grants(call)))
        except _Blocked as blocked:
            culprit = redact(blocked.culprit).removeprefix(f"{self._workdir}{os.sep}")
            return shown._replace(obstacle=blocked.obstacle, culprit=one_line(culprit, 200))
        except (OSError, ValueError, RecursionError):
            # The agent's text need not be a path, a URL or a line that can be read.
            return shown
        if grants and all(item.isprintable() and redact(item) == item for _, item, _ in grants):
            return shown._replace(obstacle=Obstacle.UNLISTED, grants=grants)
        return shown

    def _grants(self, call: Call) -> Iterable[Grant]:
        if call.tool == NETWORK:
            return blocked_host(call.subject).grants if re.fullmatch(_HOST, call.subject) else ()
        self._check_tool(call.tool)
        if call.tool in SHELLS:
            return self._for_line(call.subject, is_powershell=call.tool != SHELLS[0])
        if call.tool not in (*_READING, *_EDITING):
            return self._for_tool(call)
        name = fixed_part(call.subject) if call.tool == "Glob" else call.subject
        path = Path(os.path.realpath(located(name, self._workdir, self._home)))
        if call.tool in _READING:
            return self._to_read(path)
        return [*self._to_edit(path), *(self._for_tool(call) if call.tool == _EDITING[-1] else ())]

    def _check_tool(self, rule: str) -> None:
        for denied, obstacle in (
            (self._job.deny, Obstacle.DENY),
            (self._user.deny, Obstacle.CLOSED),
        ):
            for each in denied:
                if fnmatchcase(rule, each) or rule.startswith(f"{each}__"):
                    raise _Blocked(obstacle, each)

    def _for_tool(self, call: Call) -> list[Grant]:
        item = call.tool
        if call.tool == "WebFetch":
            if not re.fullmatch(_HOST, host := urlsplit(call.subject).hostname or ""):
                return []
            item = f"WebFetch(domain:{host})"
        elif call.tool == "Skill" and re.fullmatch(r"[\w:.-]+", call.subject):
            item = f"Skill({call.subject})"
        self._check_tool(item)
        # A made-up name would be read as a command, or as a pattern.
        is_tool = tool_of(item) == call.tool and re.fullmatch(r"[\w.-]+", call.tool)
        if not is_tool or item in self._job.allow or re.fullmatch(r"mcp__((?!__).)*", item):
            return []
        return [Grant(GrantKey.ALLOW, item, Risk.RUNS_ANYTHING if item == "Monitor" else None)]

    def _for_line(self, line: str, *, is_powershell: bool) -> list[Grant]:
        folder = Path(os.path.realpath(self._folders.get(line, self._workdir)))

        def objection(grants: Iterable[Grant], deny: list[str] | None = None) -> Objection | None:
            fence = self._fence_with(*grants)
            fence = fence if deny is None else fence._replace(deny=deny)
            guard = Guard(fence, reach_of(self._job_with(grants)), ())
            outcome = guard.judge(line, folder, is_powershell=is_powershell)
            return outcome if isinstance(outcome, Objection) else None

        listed = self._fence.spelling.patterns(self._fence.allow)
        needs = Needs(self._fence.spelling, lambda it: any(re.fullmatch(p, it) for p in listed))
        needs.add(line, folder, is_powershell=is_powershell)
        grants = [grant for path in needs.writes for grant in self._to_edit(path)]
        grants += [grant for path in needs.reads for grant in self._to_read(path)]
        if found := objection([*grants, *_ANY_COMMAND]):
            if found.path:
                raise self._shut(found.path)
            is_own = objection(_ANY_COMMAND, deny=rules_for(self._job.deny, SHELLS))
            raise _Blocked(Obstacle.DENY if is_own else Obstacle.CLOSED, found.command)
        if SHELLS[0] in self._fence.allow:
            # It lacks no command. In a sandbox, an item would let its command out.
            return grants
        commands = needs.grants or ([] if reach_of(self._job).has_shell else needs.glue[:1])
        grants = [*(grant for grant in commands if grant.item not in self._job.allow), *grants]
        if needs.has_no_rule or not grants or objection(grants) or self._runs_own_work(grants):
            raise _Blocked(Obstacle.NEEDS_SANDBOX)
        return grants

    def _runs_own_work(self, grants: list[Grant]) -> bool:
        """An allowed script becomes read-only, so it cannot be one that the agent writes."""
        scripts = set(scripts_of(self._job_with(grants))) - set(scripts_of(self._job))
        return any(str(self._fence.scratch) in grant.item for grant in grants) or any(
            os.path.getmtime(script) >= self._run.record.started
            for script in filter(os.path.isfile, scripts)
        )

    def _to_read(self, path: Path) -> list[Grant]:
        if path.is_relative_to(self._workdir) or path in self._places(self._fence.allow, "Read"):
            return self._unless_shut(path, "Read")
        self._check_outside(path)
        return self._unless_shut(path, "Read", Grant(GrantKey.READ, self._short(path, str(path))))

    def _to_edit(self, path: Path) -> list[Grant]:
        if path.is_relative_to(self._workdir):
            inside = path.relative_to(self._workdir)
            if ".git" in inside.parts:
                raise _Blocked(Obstacle.CLOSED, path)
            is_shut = path in self._places(self._fence.deny, "Edit")
            if not (is_shut and path.name in STANDING and path.suffix == ".md"):
                return self._unless_shut(path, "Edit")
            name = f"/{inside.as_posix()}" if inside.parent.name else path.name
            risk = Risk.INSTRUCTS
        elif path in self._places(self._fence.allow, "Edit"):
            return self._unless_shut(path, "Edit")
        else:
            self._check_outside(path)
            if path.is_dir() or re.search(r"[()\[\]]", str(path)):
                raise _Blocked(Obstacle.OUTSIDE, path)
            name, risk = self._short(path, rule_path(path)), Risk.WRITES_OUTSIDE
        return self._unless_shut(path, "Edit", Grant(GrantKey.ALLOW, f"Edit({name})", risk))

    def _check_outside(self, path: Path) -> None:
        """To name a closed file would open it, and that is for a person to think of."""
        home = Path(os.path.realpath(self._home))
        closed = [*(home / name for name in IN_THE_HOME_FOLDER), self._user.folder, Path("/proc")]
        closed.append(Path(self._run.applied.home))
        if any(path.is_relative_to(os.path.realpath(place)) for place in closed):
            raise _Blocked(Obstacle.CLOSED, path)
        if home.is_relative_to(path) or re.search(r"[*?$%]", str(path)):
            raise _Blocked(Obstacle.OUTSIDE, path)

    def _unless_shut(self, path: Path, tool: str, *grants: Grant) -> list[Grant]:
        deny = self._fence_with(*grants).deny
        if path in self._places(deny, tool) or path in self._places(deny, "Read"):
            raise self._shut(path)
        return list(grants)

    def _shut(self, path: Path) -> _Blocked:
        denied = rules_for(self._job.deny, SHELLS)
        if any(path in self._places(denied, tool) for tool in ("Read", "Edit")):
            return _Blocked(Obstacle.DENY, path)
        real = Path(os.path.realpath(path))
        if any(real.is_relative_to(os.path.realpath(each)) for each in self._job.protect):
            return _Blocked(Obstacle.PROTECT, path)
        return _Blocked(Obstacle.CLOSED, path)

    def _places(self, rules: Iterable[str], tool: str) -> Places:
        return Places(rules, tool, self._workdir, self._home)

    def _short(self, path: Path, in_full: str) -> str:
        if path.is_relative_to(self._home):
            return f"~/{path.relative_to(self._home).as_posix()}"
        return in_full

    def _job_with(self, grants: Iterable[Grant]) -> Job:
        allow, read = list(self._job.allow), list(self._job.read)
        for key, item, _ in grants:
            if key is GrantKey.READ:
                read.append(str(located(item, self._workdir, self._home)))
            else:
                allow.append(item)
        return self._job._replace(allow=tuple(allow), read=tuple(read))

    def _fence_with(self, *grants: Grant) -> Fence:
        if grants not in self._fences:
            run = self._run
            applied = run.applied._replace(job=self._job_with(grants))
            self._fences[grants] = build_fence(applied, run.folder, run.record, self._user)
        return self._fences[grants]
