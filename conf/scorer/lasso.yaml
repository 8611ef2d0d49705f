# Logistic regression with an L1 penalty, which keeps few findings.
defaults:
  - logistic

l1_ratio: 1.0
solver: saga
random_state: ${seed}
