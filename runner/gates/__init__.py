"""What runs before the agent and costs nothing."""

from runner.gates.budget import allowance
from runner.gates.files import MissingFolder, split_pattern

__all__ = ["MissingFolder", "allowance", "split_pattern"]
