# A ResNet-18 U-Net with a thin decoder.
defaults:
  - slim

epochs: 14
films_per_epoch: 1600
module:
  learning_rate: 3e-3
  network:
    encoder: resnet18.a1_in1k
    decoder_channels: [96, 64, 32, 16]
  augment: # milder, as COVID-QU-Ex's films vary more than V7's
    degrees: 7
    scale: 0.12
    shift: 0.05
    haze: 0.15
    flatten: 0.7
    abdomen: 0.4
    local_contrast: 0.8
    wires: 0.4
    cropping: 0.0
    mirror: false
