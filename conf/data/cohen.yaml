# As in the paper: Cohen's collection for training and Hannover's for validation.
skip_unusable: false # for your own masks; the public sets' unusable films are always left out
training:
  _target_: mavidh.data.sources.cohen.load_cohen
  data_dir: ${data_dir}
validation:
  _target_: mavidh.data.sources.hannover.load_hannover
  data_dir: ${data_dir}
