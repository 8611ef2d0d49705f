"""The paper's own analysis, repeated on its authors' published features."""
