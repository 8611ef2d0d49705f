"""Segmenters, extractors and scorers, and their export to ONNX."""
