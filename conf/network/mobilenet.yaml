# A MobileNetV3, at about a tenth of the transformer's work.
defaults:
  - vit

epochs: 10
backbone:
  model: mobilenetv3_large_100.ra_in1k
  layers: [2, 3, 4]
  size: 160
layers:
  frozen: 0.0
module:
  backbone_rate: 5e-4
  augment:
    swap: 0.3
