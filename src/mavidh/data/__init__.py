"""Cohorts, mask sets, splits and the checks that they pass before training."""
