# @package _global_
# Drawn chests, for trying the platform out. They get a name of their own, never a real model's.
name: mavidh-demo
data:
  skip_unusable: false
  folder: ${cache_dir}/phantoms/${.generate.seed}-${.generate.training_patients}-${.generate.validation_patients}
  generate:
    _target_: mavidh.data.phantoms.write_phantom_study
    _partial_: true
    seed: 0
    training_patients: 48
    validation_patients: 24
  training:
    _target_: mavidh.data.table.load_table
    csv: ${data.folder}/training.csv
    name: phantoms (training)
  validation:
    _target_: mavidh.data.table.load_table
    csv: ${data.folder}/validation.csv
    name: phantoms (validation)
