# @package _global_
# Search how the segmenter learns, and stop weak trials early.
defaults:
  - grid@sweep
  - _self_

hydra:
  mode: MULTIRUN

sweep:
  trials: 20
  objective: segmenter/best_validation_dice
  prune_after: 0.3
  space:
    segmenter.module.learning_rate: tag(log, interval(3e-4, 1e-2))
    segmenter.module.weight_decay: tag(log, interval(1e-3, 0.3))
    segmenter.module.augment.scale: interval(0.05, 0.25)
    segmenter.module.augment.haze: interval(0, 0.5)
