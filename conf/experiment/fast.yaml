# @package _global_
# The study, with a smaller picture and int8 where that keeps its answers. See docs/speed.md.
run_name: fast
int8: true
extractor:
  layers: [7]
  size: 112
