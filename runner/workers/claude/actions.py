"""Claude Code's tool calls as actions."""

from typing import Any

from runner.model.actions import Action, FileEdit, FileWrite, OnAction, ShellLine

Fields = dict[str, Any]


class Actions:
    def __init__(self, on_action: OnAction) -> None:
        self._tell = on_action
        self._under_way: dict[str, tuple[str, Fields]] = {}

    def begin(self, id: str, tool: str, arguments: Fields) -> None:
        if action := _action(tool, arguments, {}):
            self._under_way[id] = tool, arguments
            self._tell(action, False)

    def succeed(self, id: str, event: Fields) -> None:
        """A saved conversation spells the key another way, and a subagent's events lack it."""
        result = event.get("tool_use_result") or event.get("toolUseResult")
        call = self._under_way.pop(id, None)
        if call and (action := _action(*call, result if isinstance(result, dict) else {})):
            self._tell(action, True)


def _action(tool: str, arguments: Fields, result: Fields) -> Action | None:
    """The result has the text as it was used: the CLI trims lines and matches curly quotes."""
    found = original if isinstance(original := result.get("originalFile"), str) else None
    match tool, arguments:
        case "Bash", {"command": str(command)}:
            return ShellLine(command)
        case "Write", {"file_path": str(path), "content": str(text)}:
            return FileWrite(path, str(result.get("content") or text), found)
        case "Edit", {"file_path": str(path), "old_string": str(old), "new_string": str(new)}:
            old, new = str(result.get("oldString", old)), str(result.get("newString", new))
            if not old:
                return FileWrite(path, new, found or None)
            # Text that is deleted takes the end of its line along.
            olds = (old,) if new or old.endswith("\n") else (f"{old}\n", old)
            return FileEdit(path, olds, new, bool(arguments.get("replace_all")), found)
    return None
