"""The operating system's bounds on an agent's commands and on `verify`, whoever the agent."""
