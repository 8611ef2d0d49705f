# For masks that follow the lungs' edge closely, as `masks=nlm` does: more pixels, less context.
defaults:
  - slim

size: 256
epochs: 25
module:
  network:
    depth: 4
    decoder_channels: [64, 32, 16]
  augment:
    scale: 0.1
    shift: 0.05
    mirror: false
