# With no altered copies: in half the time, and for features that have little but brightness to go on.
defaults:
  - ratings

steadiness: { altered: 0.0, shifted: 0.0 }
