# Standardised lungs on grey. Out of fold, this agrees better with radiologists than equalising on black.
defaults:
  - paper

size: 448
erase_lettering: true
closing: 5
min_area: 0.005
max_parts: 2 # bowel gas and burnt-in text can pass for lung
soft_edges: true
background: 128
crop_size: 224
smoothing: 1
standardize: true
equalize: false
clahe_clip: 0
