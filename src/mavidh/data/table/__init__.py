"""Tables as people and spreadsheets save them, and a user's own cohort from one."""

from mavidh.data.table.loader import load_table

__all__ = ["load_table"]
