"""From a file's bytes to the grey image that a network sees."""
