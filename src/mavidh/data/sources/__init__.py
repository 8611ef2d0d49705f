"""The public data sets: where they come from, and their loaders."""
