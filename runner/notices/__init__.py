"""Telling the user: when, what, and through which channel."""

from runner.notices.channels import send, understands
from runner.notices.chat import chat_of
from runner.notices.desktop import desktop_command
from runner.notices.stranded import guard_path, keep_guard

__all__ = ["chat_of", "desktop_command", "guard_path", "keep_guard", "send", "understands"]
