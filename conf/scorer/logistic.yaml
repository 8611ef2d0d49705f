# The paper's. Every scorer comes after standardisation with the training cohort's statistics.
_target_: sklearn.linear_model.LogisticRegression
C: 1.0
max_iter: 5000
