# Gradient-boosted shallow trees.
_target_: sklearn.ensemble.GradientBoostingClassifier
n_estimators: 100
learning_rate: 0.05
max_depth: 2
min_samples_leaf: 5
subsample: 0.7
random_state: ${seed}
