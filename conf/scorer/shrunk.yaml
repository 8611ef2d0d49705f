# Logistic regression for few films and findings that rise together: it spreads the weight across them.
defaults:
  - logistic

C: 0.01
class_weight: balanced # so that the score does not carry the training cohort's share of ICU patients
