import sys

import click

from reconciler.cli.options import json_option
from reconciler.skill.install import AGENTS, SkillAction, Target, install, target_for
from reconciler.views.skill import Installation, installation_json, installation_lines, question
from reconciler.views.terminal import confirm, has_person, say_all, say_json


@click.group()
def command() -> None:
    """With the skill, an agent edits the file, shows you the plan and waits for your yes. It also
    answers whether your jobs ran, and why one failed."""


@command.command("install")
@click.option("--agent", "agents", type=click.Choice(AGENTS), multiple=True, help="Default: both.")
@click.option("--force", is_flag=True, help="Replace a skill of your own. A copy is kept.")
@json_option
def install_command(agents: tuple[str, ...], force: bool, as_json: bool) -> None:
    """Install /heartbeat for Claude Code and $heartbeat for Codex.

    Run it again after an upgrade. A skill that you wrote or edited is replaced only if you agree.
    """
    done = [_install(target_for(agent), force) for agent in dict.fromkeys(agents or AGENTS)]
    if as_json:
        say_json([installation_json(each) for each in done])
    else:
        say_all(line for each in done for line in installation_lines(each))
    sys.exit(int(any(each.action is SkillAction.REFUSED for each in done)))


def _install(target: Target, force: bool) -> Installation:
    if target.own and not (force or (has_person() and confirm(question(target)))):
        return Installation(target, SkillAction.REFUSED, [])
    return Installation(target, target.action, install(target))
