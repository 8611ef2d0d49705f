# The bundle holds the extractor itself.
