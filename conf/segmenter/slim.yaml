# A MobileNetV3 U-Net with a thin decoder: as good as `resnet` on V7's masks, at a quarter of the work.
size: 192
batch_size: 8
epochs: 80
films_per_epoch: 200 # drawn evenly; null takes each film once
patience: 40 # epochs without a better validation Dice
module:
  _target_: mavidh.training.segmenter.module.SegmenterModule
  learning_rate: 4e-3 # the peak of one cycle
  weight_decay: 0.05
  first_size: 0.67 # early epochs see films at this share of `size`
  network:
    _target_: mavidh.training.segmenter.network.LungUnet
    encoder: mobilenetv3_large_100.ra_in1k # any timm CNN
    pretrained: true
    depth: 5
    decoder_channels: [64, 48, 24]
  augment:
    _target_: mavidh.training.segmenter.augmentation.Augmentation
    degrees: 10
    scale: 0.22
    shift: 0.08
    gamma: 0.4
    haze: 0.25
    flatten: 0.9
    abdomen: 0.45
    local_contrast: 0.0
    wires: 0.0
    cropping: 0.1
    lettering: 0.5
    noise: 0.02
    mirror: true
