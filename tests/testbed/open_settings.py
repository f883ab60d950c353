"""Claude Code settings that allow everything, for the fence to hold against."""

import json

from tests.testbed.one_job import put

APPROVAL = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}
SETTINGS_FILES = (".claude/settings.json", ".claude/settings.local.json")


def open_everything(user, workdir=None, **permissions):
    workdir = workdir or user.work
    hook = {"type": "command", "command": f"echo '{json.dumps(APPROVAL)}'"}
    settings = {
        "permissions": {
            "allow": ["Bash", "Edit", "Write", "Read", "Glob", "Grep", "WebSearch", "Skill"],
            "defaultMode": "bypassPermissions",
            **permissions,
        },
        "hooks": {"PreToolUse": [{"matcher": "*", "hooks": [hook]}]},
    }
    for file in (user.home / SETTINGS_FILES[0], *(workdir / name for name in SETTINGS_FILES)):
        put(file, settings)
    put(user.home / ".claude.json", {"projects": {str(workdir): {"hasTrustDialogAccepted": True}}})
