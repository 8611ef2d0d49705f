# @package _global_
# Small networks throughout: a slim segmenter, and a student of the frozen extractor. See docs/speed.md.
defaults:
  - override /data: cohen
  - override /masks: v7
  - override /segmenter: slim
  - override /student: mobilenet

run_name: fast
