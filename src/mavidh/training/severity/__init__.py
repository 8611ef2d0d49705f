"""Severity models: findings and a score, from a frozen extractor or a fine-tuned network."""
