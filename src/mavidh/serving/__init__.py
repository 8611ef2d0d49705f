"""The MLflow model, and finding one by its URI."""
