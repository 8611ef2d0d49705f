# The paper's: torchxrayvision's 18 pathology scores.
_target_: mavidh.training.extractors.densenet.Pathologies
weights: null # a local copy of densenet121-res224-all; null downloads it
