# Your own images and masks, paired by name: see docs/own-data.md.
source:
  _target_: mavidh.data.mask_sets.load_folder
  images: ???
  masks: ???
  patients: null # a CSV of file and patient, for images that the training cohort does not list
  opacities: null # a folder of masks of the opaque parts, from which a fine-tuned network learns its map
