"""Extractors turn the picture of the lungs into features. Each is one class and one file in `conf/`."""
