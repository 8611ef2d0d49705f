# @package _global_
# The paper's pipeline, without its leak.
defaults:
  - override /data: cohen
  - override /masks: nlm
  - override /segmenter: paper
  - override /preprocess: paper
  - override /extractor: densenet
  - override /findings: extracted
  - override /labels: paper
  - override /scorer: logistic

run_name: paper
evaluation:
  densenet_weights: ${extractor.weights}
