# Enough for phantoms, which differ little.
defaults:
  - default

network:
  size: 48
  channels: [8, 16, 32, 32]
  steps: 250
limits:
  min_chest: 1.0 # so small a network is less sure of what is no chest
  min_tissue_range: 0.0 # a phantom's tissue is flat
  max_strangeness: 1.9 # real films lie further from phantoms than this
  flag_quality: 0.75 # the tiny segmenter is less sure of itself
  flag_strangeness: 1.8
