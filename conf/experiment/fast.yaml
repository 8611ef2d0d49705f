# @package _global_
# The study, with a small network distilled from its extractor. docs/speed.md says what this gives up.
defaults:
  - override /student: mobilenet

run_name: fast
