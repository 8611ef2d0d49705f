# The paper's: a score from 0 to 1 for an outcome that is yes or no. `labels` says which outcome.
scale: null
