# A backbone is fine-tuned on the lungs alone, from every rating and every mask of opacity at once.
# It takes the place of `extractor`, `student` and `findings`.
folds: 6 # the rated patients are dealt into this many
fold: 0 # this one is held out, and gives the `cv/` figures
min_patients: 100 # with fewer rated patients, the frozen `extractor` is used
ensemble: {} # further networks, by name, each as changes to the settings below
student: null # likewise: one network that learns from them all, on unrated films too, and is served alone

seed: ${seed}
epochs: 10
films_per_epoch: 2400
batch_size: 24
unrated_share: 0.35 # of those films: they teach the map, or for a student, the teacher's answers
backbone:
  _target_: mavidh.training.extractors.backbone.Backbone
  model: vit_small_patch14_dinov2.lvd142m # any of timm's, or a Hugging Face repository
  layers: [6]
  size: 168
  options: {}
layers:
  _target_: mavidh.training.severity.fine_tuning.network.RatingNetwork
  width: 128
  frozen: 0.0
  standardize: true
  brightness: true
module:
  _target_: mavidh.training.severity.fine_tuning.module.SeverityModule
  learning_rate: 1e-3 # the peak of one cycle
  backbone_rate: 5e-5
  weight_decay: 0.05
  tolerance: 0.1
  map_weight: 0.5
  augment:
    _target_: mavidh.training.severity.fine_tuning.augmentation.Augmentation
    mirror: true
    swap: 0.0
    warp: 0.05
    gamma: 0.4
    sharpness: 0.8
    shading: 0.03
    noise: 0.015
