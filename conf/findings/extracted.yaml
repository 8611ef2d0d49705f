# The scorer reads the extractor's features as they are. This needs no ratings.
_target_: mavidh.training.severity.findings.AsExtracted
