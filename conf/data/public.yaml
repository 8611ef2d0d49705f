# Cohen's collection for training and Hannover's for validation.
training:
  _target_: mavidh.data.cohen.load_cohen
  data_dir: ${data_dir}
validation:
  _target_: mavidh.data.hannover.load_hannover
  data_dir: ${data_dir}
