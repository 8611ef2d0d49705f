"""The steps of a run, from its settings to a registered version, and the cache between them."""
