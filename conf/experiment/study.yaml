# @package _global_
# The recommended recipe: the defaults of config.yaml, under a name.
run_name: study
