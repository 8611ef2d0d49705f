# Enough for phantoms, which differ little.
defaults:
  - default

network:
  size: 48
  channels: [8, 16, 32, 32]
  steps: 250
