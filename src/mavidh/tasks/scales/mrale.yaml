title: mRALE
high: 12
regions: { right: right, left: left }
instructions: >-
  In each lung, the extent of consolidation or ground glass (0 for none, then 1 to 4 by quarters) is
  multiplied by its density (1 hazy, 2 moderate, 3 dense).
