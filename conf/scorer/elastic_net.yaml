# Logistic regression with both penalties.
defaults:
  - lasso

l1_ratio: 0.5
