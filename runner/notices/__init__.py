"""Telling the user: when, what, and through which channel."""

from runner.notices.channels import send, understands
from runner.notices.desktop import desktop_command

__all__ = ["desktop_command", "send", "understands"]
