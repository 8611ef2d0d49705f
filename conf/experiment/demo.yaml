# @package _global_
# The whole job on phantoms, with no download. Its figures say nothing about real films.
defaults:
  - override /data: phantoms
  - override /masks: phantoms
  - override /segmenter: tiny
  - override /extractor: zones

run_name: demo
