# Enough for phantoms, with no weights to download.
defaults:
  - resnet

folds: 4
min_patients: 10
head_steadiness: { altered: 0.0, shifted: 0.0 }
epochs: 6
batch_size: 16
films_per_epoch: 480
backbone:
  model: resnet10t
  layers: [1, 2]
  size: 64
  options: { pretrained: false }
layers:
  width: 32
module:
  learning_rate: 5e-3
  backbone_rate: 5e-3
  map_weight: 1.0 # with less, the map misses faint haze
