"""Bundles, and the one pipeline that turns a bundle and an image into a score."""
