# A backbone is fine-tuned on the lungs alone, from every rating and every mask of opacity at once.
# It takes the place of `extractor`, `student` and `findings`.
folds: 6 # the rated patients are dealt into this many
fold: 0 # this one is held out, and gives the `cv/` figures
min_patients: 100 # with fewer rated patients, the frozen `extractor` is used
head_steadiness: { altered: 2.0, shifted: 2.0 } # as `findings.steadiness`, for the heads of the network that is served
ensemble: {} # further networks, by name, each as changes to the settings below
student: null # likewise: one network that learns from them all, on unrated films too, and is served alone

seed: ${seed}
epochs: 6
films_per_epoch: 2000
batch_size: 16
unrated_share: 0.3 # of those films: they teach the map, or for a student, the teacher's answers
backbone:
  _target_: mavidh.training.extractors.backbone.Backbone
  model: vit_small_patch14_dinov2.lvd142m # any of timm's, or a Hugging Face repository
  layers: [6]
  size: 168
  options: {}
layers:
  _target_: mavidh.training.severity.fine_tuning.network.RatingNetwork
  width: 128 # of the layer that the ratings and the map are read from
  frozen: 0.3 # this share of the backbone, from its start, keeps its weights
  standardize: true # the backbone sees lungs of a fixed mean and spread
  brightness: true # the last layers also see their own grey levels
module:
  _target_: mavidh.training.severity.fine_tuning.module.SeverityModule
  learning_rate: 1e-3 # the peak of one cycle
  backbone_rate: 4e-5
  weight_decay: 0.05
  tolerance: 0.1 # the share of a scale under which an error counts squared
  map_weight: 0.35 # of the map's loss, beside the ratings'
  twins: 0.0 # the share of each batch that is also seen as an altered copy of the film
  steadiness_weight: 0.2 # of the gap between the ratings of a film and its twin
  augment:
    _target_: mavidh.training.severity.fine_tuning.augmentation.Augmentation
    mirror: true
    swap: 0.0
    warp: 0.05
    gamma: 0.4
    sharpness: 0.8
    shading: 0.03
    noise: 0.015
