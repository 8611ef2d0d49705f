"""The lung segmenter, which learns from films and their masks."""
