"""A scorer with one hidden layer, which Lightning trains."""
