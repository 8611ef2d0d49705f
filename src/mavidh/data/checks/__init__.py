"""What runs before any training: checks of files, cells and masks, and the search for leaks."""

from mavidh.data.checks.examination import Examination, Prepared, find_problems, prepare_data
from mavidh.data.problems import DataError, Problem

__all__ = ["DataError", "Examination", "Prepared", "Problem", "find_problems", "prepare_data"]
