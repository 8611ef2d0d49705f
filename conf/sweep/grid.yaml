# How `-m` sweeps: see docs/sweeps.md.
space: {} # keys and their values, besides those on the command line
trials: null # null tries every point; a number lets Optuna choose that many
objective: null # the task's: cv/auroc, cv/SCALE_mae or cv/SCALE_kappa; for `train-segmenter`, its validation Dice
standard_errors: 0 # the winner is the first-written point within this many standard errors of the best
prune_after: null # the share of its epochs after which a network worse than the median is stopped; null for never
seed: 0 # of the search
workers: null # joblib's `n_jobs`, or two submitit jobs
