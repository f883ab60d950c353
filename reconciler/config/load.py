"""From the file's bytes to this machine's jobs, or to all of its problems at once."""

from pathlib import Path

from reconciler.config.chains import link
from reconciler.config.chat import with_chat
from reconciler.config.config import Config, Machine, digest_of, this_machine
from reconciler.config.document import MAX_BYTES, MAX_VALUES, Node, Unparsable, compose, decode
from reconciler.config.layers import Layer, Reader, Setting
from reconciler.config.merge import Merged, matches, overrides_of
from reconciler.config.problems import InvalidFile, LineProblem, Problems
from reconciler.config.resolve import Resolver
from reconciler.config.rules import contradictions
from reconciler.config.slips import find_slip
from reconciler.config.syntax import Misfit
from reconciler.config.values.names import SYSTEMS, job_name
from reconciler.config.values.simple import BOOLEANS
from reconciler.errors import CannotProceed
from runner.model import Job
from runner.model.keys import FILE_KEYS, JOB_KEYS

MAX_JOBS = 10_000
_ADD_JOBS = "Add `jobs:` with the jobs indented under it. To have none, write `jobs: {}`."


def load(path: Path, machine: Machine | None = None) -> Config:
    return parse(read(path), path, machine)


def read(path: Path) -> bytes:
    """The file's bytes, or enough of them to show that it is too large."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CannotProceed.because(f"Cannot read {path}: {error.strerror}") from None


def parse(data: bytes, path: Path, machine: Machine | None = None) -> Config:
    """Reads `data` as if it were saved at `path`."""
    try:
        return _parse(data, path, machine)
    except Unparsable as error:
        if not isinstance(error.stop, Misfit):
            raise
        text = decode(data, Problems(path))
        slip = find_slip(text, error.stop.line, lambda text: _count_problems(text, path, machine))
        raise (InvalidFile(path, [slip]) if slip else error) from None


def _count_problems(text: str, path: Path, machine: Machine | None) -> int | None:
    try:
        _parse(text.encode(), path, machine)
    except InvalidFile as error:
        return None if isinstance(error, Unparsable) else len(error.problems)
    return 0


def _parse(data: bytes, path: Path, machine: Machine | None) -> Config:
    problems = Problems(path)
    root, _ = compose(decode(data, problems), problems)
    if root is None or not isinstance(root.value, dict):
        reason = "is not a mapping of keys" if root else "is empty"
        raise problems.fatal(root.line if root else 1, f"the file {reason}", _ADD_JOBS)
    root.value = {key: node for key, node in root.value.items() if not key.startswith("x-")}
    config = _File(root, path.resolve(), machine or this_machine(), problems).config()
    problems.raise_any()
    return config._replace(digest=digest_of(data))


class _File:
    def __init__(self, root: Node, path: Path, machine: Machine, problems: Problems) -> None:
        self.path, self.machine, self.problems = path, machine, problems
        self.reader = Reader(problems)
        self.resolver = Resolver(str(path.parent), machine.system, problems)
        self.top = self.reader.layer(Setting("", None, 1, None), root, FILE_KEYS, "jobs: {}")
        self.has_secrets = "secrets" in self.top.settings or "secrets" in self.top.broken
        self.defaults = Layer({}, set())
        if defaults := self.top.settings.get("defaults"):
            self.defaults = self.reader.job(defaults, defaults.value)
        for layer in (self.defaults, *overrides_of(self.defaults).values()):
            if was := layer.settings.pop("was", None):
                fix = "Put it on the job that had that name."
                problems.report(was.refused("cannot be a default", fix))
        self.former_names: dict[str, str] = {}
        if zone := self.top.settings.get("timezone"):
            self.defaults.settings.setdefault("timezone", zone)

    def config(self) -> Config:
        settings = self.top.settings
        secrets = self.resolver.beside_file(settings.get("secrets"))
        state_dir = self.resolver.beside_file(settings.get("state_dir"))
        jobs: dict[str, Job] = {}
        elsewhere, afters = {}, {}
        for key, node in self.declared():
            if str(key.value) in JOB_KEYS and isinstance(node.value, str | list) and node.value:
                fix = "Indent it further than the name of its job."
                self.problems.add(key.line, f"`{key.value}` is directly under `jobs`", fix)
                continue
            name = self.name(key)
            layer = self.reader.job(Setting(name, None, key.line, None), node)
            named = layer.settings.get("hosts") or self.defaults.settings.get("hosts")
            hosts = named.value if named else ()
            found = self.on_other_machines(layer, hosts, key.line)
            if "hosts" in layer.broken or (
                hosts and not any(matches(host, self.machine) for host in hosts)
            ):
                elsewhere[name] = hosts
            else:
                merged = Merged(self.defaults, layer, self.machine)
                found += contradictions(merged, key.line, self.has_secrets)
                found += self.former_name(name, merged)
                jobs[name] = self.with_shared_limits(self.resolver.job(name, merged, secrets))
                if merged.get("after"):
                    afters[name] = merged.settings["after"]
            for problem in found:
                self.problems.report(problem, name)
        link(jobs, afters, elsewhere, self.problems)
        if chat := settings.get("chat"):
            jobs = with_chat(jobs, chat, self.problems, has_secrets=self.has_secrets)
        options = {key: settings[key].value for key in ("scheduler", "watchdog") if key in settings}
        folder = Path(state_dir) if state_dir else None
        return Config(self.path, jobs, elsewhere, state_dir=folder, **options)

    def with_shared_limits(self, job: Job) -> Job:
        """Only on the jobs that they bind, so that an edit to them updates no other."""
        parallel, budget = map(self.top.settings.get, ("parallel", "budget"))
        if parallel and job.starts_agent:
            job = job._replace(parallel=parallel.value)
        if budget and job.has_budget:
            limits = {period: setting.value for period, setting in budget.value.settings.items()}
            job = job._replace(shared_day=limits.get("day"), shared_month=limits.get("month"))
        return job

    def declared(self) -> list[tuple[Node, Node]]:
        """Each job's key and value."""
        jobs = self.top.settings.get("jobs")
        if jobs is None:
            if "jobs" not in self.top.broken:
                self.problems.add(1, "the file has no `jobs`", _ADD_JOBS)
            return []
        node: Node = jobs.value
        if node.value == "":
            self.problems.add(jobs.line, "`jobs` has nothing under it", _ADD_JOBS)
            return []
        if node.value is not None and not isinstance(node.value, dict):
            fix = "Write each job as `name:`, with no dash, and indent its keys under that."
            message = "`jobs` does not hold jobs by name"
            self.problems.add(jobs.line, message, f"{fix} To have none, write `jobs: {{}}`.")
        pairs = node.value if isinstance(node.value, dict) else {}
        if len(pairs) > MAX_JOBS:
            message = f"`jobs` has more than the limit of {MAX_JOBS:,} jobs"
            raise self.problems.fatal(jobs.line, message, "Split the file.")
        defaults = self.top.settings.get("defaults")
        if defaults and defaults.value.size * len(pairs) > 4 * MAX_VALUES:
            message = f"`defaults`, counted for each job, passes {4 * MAX_VALUES:,} values"
            raise self.problems.fatal(defaults.line, message, "Shorten it, or split the file.")
        return [(node.keys[name], value) for name, value in pairs.items()]

    def name(self, key: Node) -> str:
        name = str(key.value)
        self.reader.name(key, "job name", job_name)
        if key.plain and (name in BOOLEANS or name == "null"):
            message = f"the job name `{name}` is ambiguous: other YAML tools do not read it as text"
            self.problems.add(key.line, message, f'Write `"{name}":`, or rename the job.')
        return name

    def former_name(self, name: str, job: Merged) -> list[LineProblem]:
        if not job.get("was"):
            return []
        was = job.settings["was"]
        if was.value == name:
            return [was.refused("is the job's own name", "Write its former name, or remove it.")]
        if (first := self.former_names.setdefault(was.value, name)) != name:
            fix = "Only one job can take over a history. Remove one of the two."
            return [was.refused(f"is also on `{first}`", fix)]
        return []

    def on_other_machines(
        self, layer: Layer, hosts: tuple[str, ...], line: int
    ) -> list[LineProblem]:
        """A shared file's mistakes should show on the machine where it is edited."""
        found: list[LineProblem] = []
        own, shared = overrides_of(layer), overrides_of(self.defaults)
        # Without overrides all hosts get the same job, so one stands for the rest.
        names = hosts if own or shared else hosts[:1]
        for name in dict.fromkeys((*(names or filter(shared.__contains__, SYSTEMS)), *own)):
            if matches(name, self.machine):
                continue
            # The file does not say which system a host has, so the best fit counts.
            attempts = []
            for system in (name,) if name in SYSTEMS else SYSTEMS:
                merged = Merged(self.defaults, layer, Machine(name, system))
                attempts.append(contradictions(merged, line, self.has_secrets))
                if not attempts[-1]:
                    break
            found.extend(sorted(attempts, key=len)[0])
        return found
