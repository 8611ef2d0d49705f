# The paper's: Montgomery and Shenzhen, and JSRT when it is there. They leave the heart out.
source:
  _target_: mavidh.data.mask_sets.load_nlm
  data_dir: ${data_dir}
