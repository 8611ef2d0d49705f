"""What runs before any training: checks of files, cells and masks, and the search for leaks."""

from mavidh.data.checks.examination import Examination, find_problems, prepare_cohort, prepare_data
from mavidh.data.checks.learnt import find_learnt
from mavidh.data.checks.prepared import Prepared, faults_remain
from mavidh.data.problems import DataError, Problem

__all__ = [
    "DataError",
    "Examination",
    "Prepared",
    "Problem",
    "faults_remain",
    "find_learnt",
    "find_problems",
    "prepare_cohort",
    "prepare_data",
]
