# @package _global_
# The paper's figures, from its authors' published features. An analysis: it registers nothing.
defaults:
  - override /preprocess: paper

run_name: paper-features
analysis:
  tree:
    _target_: sklearn.tree.DecisionTreeClassifier
    max_depth: 3
    min_samples_leaf: 10
    random_state: ${seed}
  score:
    _target_: sklearn.linear_model.LogisticRegression
    C: 1.0
  model: null # finds the lungs for the comparison of preprocessing, as models:/mavidh@candidate; null draws a mask
