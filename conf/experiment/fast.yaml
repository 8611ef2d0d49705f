# @package _global_
# The study, with small networks throughout. See docs/results.md.
defaults:
  - study
  - override /segmenter: mobilenet
  - override /network: mobilenet

run_name: fast
preprocess:
  size: 384 # twice the segmenter's, as halving is the quickest way to shrink
