# The paper's size and length, on a full U-Net. It wants a GPU.
defaults:
  - slim

size: 512
epochs: 100
films_per_epoch: null
module:
  learning_rate: 1e-3
  first_size: 1
  network:
    encoder: resnet50.a1_in1k
    decoder_channels: [256, 128, 64, 32, 16]
