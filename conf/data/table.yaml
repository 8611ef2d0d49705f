# @package _global_
# Your own cohorts, one CSV each: see docs/own-data.md.
defaults:
  - override /labels: paper # the table's `label` column

data:
  columns: {} # our name: yours, as in +data.columns.patient=MRN
  skip_unusable: false # leave out unusable and repeated films, of the masks too, rather than stop
  training:
    _target_: mavidh.data.table.load_table
    csv: ???
    columns: ${data.columns}
  validation:
    _target_: mavidh.data.table.load_table
    csv: ???
    columns: ${data.columns}
