size: 512 # films are squashed to this square
erase_lettering: false # the segmenter sees the film without any burnt-in text near its edges
closing: 15 # pixels of gap to bridge in the mask; 0 for none
min_area: 0.01 # specks under this share of the film are dropped (the paper's 0.057 can erase a small lung)
max_parts: 0 # keep only this many of the largest parts; 0 for all
fill_holes: true
soft_edges: false # fade the lungs' edge by the segmenter's probability, and crop to fractions of a pixel
mask: true # hide all but the lungs
background: 0 # under this grey level
crop: true # to the lungs' box
crop_size: 512
smoothing: 0 # a Gaussian's sigma, in pixels; sharp films otherwise alias when the crop shrinks them
standardize: false # give the lungs a fixed mean and spread
equalize: true # their histogram
clahe_clip: 3.0 # 0 for no CLAHE
clahe_grid: 64
