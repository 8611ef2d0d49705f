title: extent
high: 4
regions: { right: right, left: left }
reserved: true
instructions: >-
  Each lung is rated by how much of it is opaque: 0 for none, 1 for under a quarter, 2 for up to a half,
  3 for up to three quarters, and 4 for more.
