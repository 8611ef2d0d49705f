"""A loader for `data.validation._target_`, whose overlap with training is dropped and not refused."""

from dataclasses import replace

from mavidh.data.table import load_table


def load(csv, name):
    return replace(load_table(csv, name=name), split_from="ward")
