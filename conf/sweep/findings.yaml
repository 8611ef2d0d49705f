# @package _global_
# Search how ratings are learnt, which is all that a rating task fits. The simplest comes first.
defaults:
  - grid@sweep
  - _self_

hydra:
  mode: MULTIRUN

sweep:
  standard_errors: 1
  space:
    findings.penalty: 0.1,0.03,0.01,0.003,0.001,0.0003,0.0001
