# What `dvc repro` runs: config.yaml with these choices. Any other setting may be added below.
defaults:
  - config
  - _self_
  - override experiment: demo # `study` for the real one

data_dir: data
