# Every public rating. Hannover's films and RALO's test patients are only reported on.
defaults:
  - cohen

training:
  covidnet: true
validation:
  covidnet: true
also_train:
  ralo:
    _target_: mavidh.data.sources.ralo.load_ralo
    data_dir: ${data_dir}
    split: train
also_report:
  ralo:
    _target_: mavidh.data.sources.ralo.load_ralo
    data_dir: ${data_dir}
    split: test
