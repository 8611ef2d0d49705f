# The network of `slim`, with the augmentation of `resnet`, which suits COVID-QU-Ex.
defaults:
  - resnet

epochs: 9
module:
  learning_rate: 4e-3
  network:
    encoder: mobilenetv3_large_100.ra_in1k
    decoder_channels: [64, 48, 24]
