# @package _global_
# Your own cohorts, as one table or two: see docs/own-data.md.
defaults:
  - override /labels: paper # the table's `label` column

data:
  csv: ??? # one table, or give data.training.csv and data.validation.csv
  validation_share: 0.25 # of one table's patients, who are held out
  columns: {} # our name: yours, as in +data.columns.patient=MRN
  skip_unusable: false # leave out unusable and repeated films, of the masks too, rather than stop
  training:
    _target_: mavidh.data.table.load_table
    csv: ${data.csv}
    columns: ${data.columns}
  validation:
    _target_: mavidh.data.table.load_table
    csv: null
    columns: ${data.columns}
