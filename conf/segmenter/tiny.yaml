# Enough for phantoms, with no weights to download.
defaults:
  - slim

size: 96
epochs: 20
films_per_epoch: null
module:
  learning_rate: 5e-3
  first_size: 1
  network:
    encoder: resnet10t
    pretrained: false
    depth: 3
    decoder_channels: [32, 16]
  augment:
    scale: 0.15
    cropping: 0.2
    abdomen: 0.0 # every phantom ends just under its lungs
    flatten: 0.3
