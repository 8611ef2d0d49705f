# One process on each of a machine's devices. Each takes `segmenter.batch_size` films a step.
defaults:
  - default

devices: 2 # or -1, for every GPU
strategy: ddp_spawn # plain `ddp` would run the whole command once for each device
