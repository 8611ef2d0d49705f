# The transformer and the ResNet, served together. Unlike networks make unlike errors.
defaults:
  - vit

ensemble:
  resnet:
    epochs: 14
    batch_size: 24
    backbone: { model: resnet18.a1_in1k, layers: [2, 3, 4], size: 192 }
    layers: { frozen: 0.0 }
    module: { backbone_rate: 1e-3, augment: { swap: 0.3 } }
