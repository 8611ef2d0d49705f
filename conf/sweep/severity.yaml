# @package _global_
# Search how the severity network learns, and stop weak trials early. It needs a `network`.
defaults:
  - grid@sweep
  - _self_

hydra:
  mode: MULTIRUN

sweep:
  trials: 20
  objective: network/held_out_error
  prune_after: 0.4
  space:
    network.module.backbone_rate: tag(log, interval(1e-5, 2e-3))
    network.module.map_weight: tag(log, interval(0.1, 2))
    network.module.augment.warp: interval(0.02, 0.12)
    network.module.augment.gamma: interval(0.1, 0.7)
