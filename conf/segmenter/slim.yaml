# A ResNet-18 U-Net with a thin decoder: minutes to train on a CPU.
size: 192
batch_size: 8
epochs: 60
patience: 30 # epochs without a better validation Dice
module:
  _target_: mavidh.training.segmenter.Segmenter
  learning_rate: 3e-3 # the peak of one cycle
  weight_decay: 0.05
  network:
    _target_: mavidh.training.segmenter.LungUnet
    encoder: resnet18.a1_in1k # any timm CNN
    pretrained: true
    depth: 5
    decoder_channels: [96, 64, 32, 16]
  augment:
    _target_: mavidh.training.augment.Augmentation
    degrees: 10
    scale: 0.15
    shift: 0.07
    gamma: 0.4
    haze: 0.25
    mirror: true
