title: opacity
high: 3
regions: { right: right, left: left }
reserved: true
instructions: Each lung is rated 0 if clear, 1 for ground glass, 2 for consolidation, and 3 for white-out.
