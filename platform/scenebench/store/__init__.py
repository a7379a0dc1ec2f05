"""The record of runs, in SQLite or PostgreSQL. No torch."""

from .database import open_store, read_store
from .groups import Group, Spread, decimals, grouped, headline
from .reader import UNDER_WAY, Reader
from .records import (
    Attempt,
    Cohort,
    Details,
    Ending,
    Entry,
    Held,
    NewRun,
    Origin,
    Run,
    Status,
    Usage,
    listed_scores,
    run_folder,
)
from .writer import Store, check_name, new_id

__all__ = [
    "UNDER_WAY",
    "Attempt",
    "Cohort",
    "Details",
    "Ending",
    "Entry",
    "Group",
    "Held",
    "NewRun",
    "Origin",
    "Reader",
    "Run",
    "Spread",
    "Status",
    "Store",
    "Usage",
    "check_name",
    "decimals",
    "grouped",
    "headline",
    "listed_scores",
    "new_id",
    "open_store",
    "read_store",
    "run_folder",
]
