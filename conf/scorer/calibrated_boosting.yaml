# Gradient boosting, with its output mapped to the training cohort's frequencies by Platt scaling.
defaults:
  - boosting@estimator
  - _self_

_target_: sklearn.calibration.CalibratedClassifierCV
method: sigmoid
cv: 3 # folds, by patient
ensemble: false
