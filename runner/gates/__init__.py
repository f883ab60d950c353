"""What runs before the agent and costs nothing."""

from runner.gates.budget import allowance
from runner.gates.patterns import MissingFolder, names_nothing, split_pattern

__all__ = ["MissingFolder", "allowance", "names_nothing", "split_pattern"]
