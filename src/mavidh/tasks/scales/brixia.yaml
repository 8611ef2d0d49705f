title: Brixia total
high: 3
regions:
  a: right_upper
  b: right_middle
  c: right_lower
  d: left_upper
  e: left_middle
  f: left_lower
reserved: true
instructions: >-
  Each of six zones is rated 0 if clear, 1 for interstitial infiltrates, 2 for interstitial and alveolar
  infiltrates that are mostly interstitial, and 3 if they are mostly alveolar.
