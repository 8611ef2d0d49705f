# A ResNet-18 U-Net with a thin decoder.
defaults:
  - slim

epochs: 60
module:
  learning_rate: 3e-3
  network:
    encoder: resnet18.a1_in1k
    decoder_channels: [96, 64, 32, 16]
