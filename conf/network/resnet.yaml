# A ResNet-18.
defaults:
  - vit

epochs: 20
batch_size: 32
backbone:
  model: resnet18.a1_in1k
  layers: [2, 3, 4]
  size: 192
module:
  backbone_rate: 1e-3
