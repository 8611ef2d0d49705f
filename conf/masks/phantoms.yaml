# The known masks of `data=phantoms`.
source:
  _target_: mavidh.data.mask_sets.load_folder
  images: ${data.folder}/images
  masks: ${data.folder}/masks
