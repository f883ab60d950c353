"""Giving a prompt to the Claude Code that lives in a tmux pane, and is not ours."""
