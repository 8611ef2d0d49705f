"""The command line. It parses, calls and prints, and imports lazily."""
