"""The MLflow store and its runs."""
