# @package _global_
# The whole job on phantoms, with no download. Its figures say nothing about real films.
defaults:
  - override /data: phantoms
  - override /masks: phantoms
  - override /segmenter: tiny
  - override /screen: tiny
  - override /extractor: zones
  - override /findings: plain_ratings
  - override /scorer: logistic

run_name: demo
preprocess:
  standardize: false # brightness is most of what the zone statistics have to go on
