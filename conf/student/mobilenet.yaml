# A small CNN learns to give the extractor's features, and takes its place. It needs a timm extractor.
network:
  _target_: mavidh.training.distillation.network.Student
  model: mobilenetv3_large_100.ra_in1k # any timm CNN
  pretrained: true
  size: 192
  width: 256 # of the layer that joins its last three feature maps
distillation:
  _target_: mavidh.training.distillation.fit.Distillation
  steps: 1000
  batch_size: 16
  learning_rate: 4e-3 # the peak of one cycle
min_films: 200 # it sees rated patients' films only to make up this number, as they flatter `cv/`
max_films: 2000
