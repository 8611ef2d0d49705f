# @package _global_
# The study, in int8 wherever that keeps its answers. docs/speed.md says what this gives up.
run_name: fast
int8: true
