title: RALE
high: 12
regions: # the quadrants part in the middle zone
  right_upper: [right_upper, right_middle]
  right_lower: [right_middle, right_lower]
  left_upper: [left_upper, left_middle]
  left_lower: [left_middle, left_lower]
instructions: >-
  In each quadrant, the extent of consolidation (0 for none, then 1 to 4 by quarters) is multiplied by its
  density (1 hazy, 2 moderate, 3 dense).
