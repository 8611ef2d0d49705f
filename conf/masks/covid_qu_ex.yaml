# COVID-QU-Ex, and Montgomery, Shenzhen and JSRT where they are there. They leave the heart out.
# Its infection masks teach a fine-tuned network its map of opacity.
source:
  _target_: mavidh.data.mask_sets.load_covid_qu_ex
  data_dir: ${data_dir}
