# What is refused or flagged by its pixels: see docs/trust.md.
network: # learns an upright frontal chest from the training films, with no labels
  size: 64
  channels: [16, 32, 32, 48, 64] # each new width halves the picture
  steps: 2000
  max_films: 2000
limits: # stored in the bundle
  min_chest: 0.0 # log-odds of a chest that the best of the eight poses must reach
  sure_chest: 4.0 # from here up, the film is taken as it lies and no other pose is tried
  min_area: 0.04 # of the mask, as a share of the film
  max_area: 0.85
  min_side: 0.1 # share of the mask in the emptier half of its box
  min_width: 0.5 # of that box over its height; a single lung is narrower
  min_quality: 0.7 # the Dice that the segmenter's probabilities expect of the mask
  min_detail: 0.33 # the lungs' finest structure over the next coarser
  max_top_contact: 1.0 # the lungs' breadth where they meet that edge, over their broadest; more if they are squat
  max_bottom_contact: 0.7
  max_side_contact: 0.9
  # These two judge only a picture that the screen is in doubt about.
  min_tissue_range: 0.33 # of the greys around the lungs, over their step from the lungs'; in a CT slice they are flat
  max_bridge: 0.35 # the mask's height between the lungs, over its greatest; a side view has no gap there
  max_drawn: 4.0 # log-odds of a phantom
  max_strangeness: 4.0 # distance from the training films, where 1 is usual
  # A film past one of these is scored, and flagged for review.
  flag_quality: 0.9
  flag_contact: 0.75 # as a share of that edge's limit
  flag_zone: 0.002 # the share of a zone's part of the lungs' box that is lung
  flag_mirrored: 4.5 # log-odds
  flag_strangeness: 1.7
