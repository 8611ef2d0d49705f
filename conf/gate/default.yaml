# What `mavidh promote` asks of every version. binary.yaml, continuous.yaml or ordinal.yaml adds to it, by the
# version's task. The leak and load checks always decide.
#
# A check's name changes its limit: `gate.min_dice=0.9`. With null, the figure is reported and decides nothing.
# `gate.ward/auroc.min=0.8` adds a check.
checks:
  - { name: min_dice, title: Dice, cohort: segmenter, metric: test_dice, min: 0.93 }
  - { name: max_refusal_rate, title: refusal rate, cohort: validation, metric: refusal_rate, max: 0.05 }
  - { name: max_latency_ratio, title: latency ratio, cohort: champion, metric: latency_ratio, max: 1.5 }
  - { name: max_flag_rate, title: flag rate, cohort: validation, metric: flag_rate, max: null }
  - { name: max_move, title: move of nine altered films in ten, cohort: validation, metric: steadiness/worst, max: null }
  - { name: max_text_move, title: largest move by burnt-in text, cohort: validation, metric: steadiness/largest_by_text, max: null }
