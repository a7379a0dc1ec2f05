"""The conformance suite: `platform plugins check`, and the same from a plugin's own tests."""

from .reports import Outcome, Report
from .suite import assert_conforms, check_plugin

__all__ = ["Outcome", "Report", "assert_conforms", "check_plugin"]
