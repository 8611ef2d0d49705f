"""Severity models: findings and a score, learnt from the features of a frozen extractor."""
