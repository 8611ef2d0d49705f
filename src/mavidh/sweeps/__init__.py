"""Sweeps: a space of settings, a study that workers share, and the report on it."""
