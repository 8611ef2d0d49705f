# V7 Labs' masks of Cohen's films, many of them sick. They include the heart.
source:
  _target_: mavidh.data.mask_sets.load_v7
  data_dir: ${data_dir}
