# @package _global_
# Search the scorers. The simplest comes first, in every list and interval.
defaults:
  - grid@sweep
  - _self_

hydra:
  mode: MULTIRUN

sweep:
  trials: 60
  standard_errors: 1
  space:
    scorer: # each option has a space of its own
      shrunk:
        scorer.C: tag(log, interval(1e-3, 10))
      lasso:
        scorer.C: tag(log, interval(0.03, 10))
      tree:
        scorer.max_depth: range(1, 6)
        scorer.min_samples_leaf: range(20, 1, -3)
      boosting:
        scorer.max_depth: range(1, 4)
        scorer.n_estimators: 25,50,100
        scorer.learning_rate: tag(log, interval(0.01, 0.3))
