# @package _global_
# The recommended recipe: the defaults of config.yaml, with a fine-tuned network. See docs/results.md.
defaults:
  - override /network: vit

run_name: study
preprocess:
  standardize: false # the network standardises the lungs itself, and also reads their own grey levels
