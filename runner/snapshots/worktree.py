"""A fresh git worktree for one run. All that outlasts it is a branch."""

import os
from functools import partial
from pathlib import Path
from typing import NamedTuple

from runner.model.applied import Applied
from runner.model.causes import Cause
from runner.model.triggers import Answer, answer_to, is_answer
from runner.model.verdict import Halt, fail
from runner.process.run import Run
from runner.snapshots.git import QUIETLY, GitError, checkout_of, git, git_or_none
from runner.snapshots.scope import is_within, worktrees_folder
from runner.store.files import make_folder, remove, remove_folder
from runner.store.folder import JobFolder
from runner.store.history import records_back

MOST_COMMITS = 50
_NOBODY = ("-c", "user.name=heartbeats", "-c", "user.email=heartbeats@localhost")


class Worktree(NamedTuple):
    checkout: str
    path: str
    """The same for each run of a job, since an agent finds its conversations by their folder."""
    branch: str
    base: str
    git_folder: str | None = None
    """Set only while it may hold work to commit: not while it is half made or half removed."""

    def twin(self, path: str) -> str:
        """Where a path of the checkout is in the worktree. Any other stays."""
        if not is_within(real := os.path.realpath(path), self.checkout):
            return path
        return os.path.normpath(os.path.join(self.path, os.path.relpath(real, self.checkout)))


def place_worktree(applied: Applied, run_id: str) -> Worktree:
    """Where it would be, with no base yet. Nothing is made or fetched."""
    job = applied.job
    if (checkout := checkout_of(job.workdir)) is None:
        text = f"`worktree` needs a git checkout, and {job.workdir} is not in one"
        raise Halt(fail(Cause.WORKTREE, text, "correct `workdir`, or remove `worktree`"))
    path = os.path.join(os.path.realpath(worktrees_folder(applied.home)), job.name)
    return Worktree(checkout, path, f"heartbeat/{job.name}/{run_id}", base="")


def plan_worktree(run: Run) -> Worktree:
    applied, job, tree = run.applied, run.job, place_worktree(run.applied, run.record.id)
    checkout = tree.checkout
    ref = job.worktree if isinstance(job.worktree, str) else "HEAD"
    for remote in git(applied, checkout, "remote").splitlines():
        if ref.startswith(f"{remote}/"):
            _fetch(run, remote, ref.removeprefix(f"{remote}/"))
    asked = ("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    if not (base := git_or_none(applied, checkout, *asked)):
        fix = "make a first commit" if ref == "HEAD" else "correct `worktree`"
        raise Halt(fail(Cause.WORKTREE, f"{checkout} has no commit named {ref}", fix))
    if run.answer and (branch := _branch_so_far(run.folder, run.answer)):
        # The agent goes on with its conversation, so it must find the work that it had done.
        earlier = f"refs/heads/{branch}"
        base = git_or_none(applied, checkout, "rev-parse", "--verify", earlier) or base
    make_folder(worktrees_folder(applied.home))
    return tree._replace(base=base)


def _branch_so_far(folder: JobFolder, answer: Answer) -> str | None:
    """A run that only asked one more question has none, and the job may have been renamed."""
    answers = {answer.id}
    for record in records_back(folder):
        if answer_to(record.id) in answers:
            if record.changed and record.changed.branch:
                return record.changed.branch
            if not (answers := set(filter(is_answer, record.triggers))):
                break
    return None


def _fetch(run: Run, remote: str, branch: str) -> None:
    refs = [] if branch == "HEAD" else [f"+refs/heads/{branch}:refs/remotes/{remote}/{branch}"]
    command = (*QUIETLY, "fetch", "--quiet", "--no-write-fetch-head", "--", remote, *refs)
    never_ask = {"GIT_TERMINAL_PROMPT": "0"}
    finished = run.execute("git fetch", command, run.job.timeout, variables=never_ask)
    if finished.code:
        fix = f"check the network, and that `git fetch {remote} {branch}` works unattended"
        raise Halt(fail(Cause.FETCH, finished.complaint("git fetch"), fix))


def make_worktree(run: Run, tree: Worktree) -> Worktree:
    # Twice, to take the place of one that git still lists although its folder has gone.
    add = ("worktree", "add", "--quiet", "--force", "--force", "--no-track", "-b", tree.branch)
    finished = run.execute("git worktree", (*QUIETLY, *add, tree.path, tree.base), run.job.timeout)
    if finished.code:
        raise GitError(finished.complaint("git worktree"))
    os.makedirs(tree.twin(run.job.workdir), exist_ok=True)
    return tree._replace(git_folder=git(run.applied, tree.path, "rev-parse", "--absolute-git-dir"))


def moved_to(tree: Worktree, applied: Applied) -> Applied:
    """The task and the checklist stay the user's own, and their twins are read-only."""
    job = applied.job
    decisive = filter(None, (applied.file, job.prompt_file, job.playbook))
    protect = dict.fromkeys((*job.protect, *map(tree.twin, (*job.protect, *decisive))))
    return applied._replace(
        job=job._replace(
            workdir=tree.twin(job.workdir),
            protect=tuple(protect),
            # All worktrees share one stash.
            deny=(*job.deny, "git stash") if job.starts_agent else job.deny,
        )
    )


def commit_rest(applied: Applied, tree: Worktree, run_id: str) -> None:
    """On the run's own branch, even if the agent has moved to another."""
    if tree.git_folder is None or not os.path.isdir(tree.path):
        return
    # By its folder, since the agent may have changed the `.git` file that leads there.
    own = (f"--git-dir={tree.git_folder}", f"--work-tree={tree.path}")
    do, ask = partial(git, applied, tree.path, *own), partial(git_or_none, applied, tree.path, *own)
    remove(Path(tree.git_folder, "index.lock"))
    do("add", "--all")
    ref, files = f"refs/heads/{tree.branch}", do("write-tree")
    tips = [tip for name in ("HEAD", ref) if (tip := ask("rev-parse", "--verify", name))]
    tips = do("merge-base", "--independent", *tips or [tree.base]).split()
    tip = tips[0]
    if tips[1:] or do("rev-parse", f"{tip}^{{tree}}") != files:
        who = () if ask("config", "user.email") and ask("config", "user.name") else _NOBODY
        message = f"{applied.job.name}: what run {run_id} left uncommitted"
        parents = (word for each in tips for word in ("-p", each))
        tip = do(*who, "commit-tree", "--no-gpg-sign", *parents, "-m", message, files)
    do("update-ref", ref, tip)
    do("symbolic-ref", "HEAD", ref)


def keep_only_commits(applied: Applied, tree: Worktree) -> None:
    """So that the run's diff is its branch's, without what was built along the way."""
    if git_or_none(applied, tree.path, "symbolic-ref", "HEAD") == f"refs/heads/{tree.branch}":
        git_or_none(applied, tree.path, "reset", "--quiet", "--hard")
        git_or_none(applied, tree.path, "clean", "--quiet", "-ffdx")


def remove_worktree(applied: Applied, tree: Worktree) -> tuple[str, ...]:
    """Returns the branch's commits. A branch with none goes too. It can be repeated."""
    remove_folder(tree.path)
    ask = partial(git_or_none, applied, tree.checkout)
    ask("worktree", "remove", "--force", "--force", tree.path)
    span = f"{tree.base}..refs/heads/{tree.branch}"
    commits = ask("log", "--no-show-signature", "--reverse", "--format=%h %s", span, "--")
    if commits == "":
        ask("branch", "--quiet", "-D", tree.branch)
    return tuple(commits.split("\n")[-MOST_COMMITS:]) if commits else ()
