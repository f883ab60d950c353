"""What runs before the agent and costs nothing."""

from runner.gates.budget import cap_for
from runner.gates.patterns import MissingFolder, names_nothing, split_pattern

__all__ = ["MissingFolder", "cap_for", "names_nothing", "split_pattern"]
