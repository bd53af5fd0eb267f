"""For plugin authors: a trivial task, and a conformance check for each kind of component.

A check takes a registered name or the class itself, and raises AssertionError with what is wrong.
"""

from workbench.testing.checks import check_agent, check_environment, check_logger
from workbench.testing.fakes import Match

__all__ = ["Match", "check_agent", "check_environment", "check_logger"]
