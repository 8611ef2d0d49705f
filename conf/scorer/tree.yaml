# The paper's shallow tree.
_target_: sklearn.tree.DecisionTreeClassifier
max_depth: 3
min_samples_leaf: 10
random_state: ${seed}
