# Enough for phantoms, which differ little.
defaults:
  - default

network:
  size: 48
  channels: [8, 16, 32, 32]
  steps: 250
limits:
  min_chest: 1.0 # so small a network is less sure of what is no chest
