"""Telling the user: when, what, and through which channel."""

from runner.notices.channels import send
from runner.notices.desktop import desktop_command
from runner.notices.network import understands
from runner.notices.outbox import COMMAND, channels_of, load_waiting
from runner.notices.policy import Notice, channel_name

__all__ = [
    "COMMAND",
    "Notice",
    "channel_name",
    "channels_of",
    "desktop_command",
    "load_waiting",
    "send",
    "understands",
]
