# For masks that follow the lungs' edge closely, as `masks=nlm` does.
defaults:
  - resnet

size: 256
epochs: 32
films_per_epoch: null
module:
  first_size: 0.63
  augment:
    degrees: 6
    scale: 0.1
    shift: 0.05
    haze: 0.1
    flatten: 0.5
    abdomen: 0
    local_contrast: 0.0
    wires: 0.0
