title: RALO opacity
high: 4
regions: { right: right, left: left }
instructions: >-
  Each lung is rated 0 if clear, 1 for ground glass, 2 for ground glass mixed with consolidation, 3 for
  consolidation, and 4 for white-out.
