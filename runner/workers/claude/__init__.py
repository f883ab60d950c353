"""Claude Code as the agent: its fence, its command line and what its output means."""
