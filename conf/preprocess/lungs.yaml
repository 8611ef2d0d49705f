# The paper's steps without CLAHE, which evens out the very opacities that are to be measured.
defaults:
  - paper

size: 448 # a 2000 px JPEG can then be decoded at a quarter of its size
closing: 5
min_area: 0.005
soft_edges: true
crop_size: 224
clahe_clip: 0
