# See docs/evaluation.md. None of this changes the model.
resamples: 2000 # of patients, for each interval
controls: [blacked_out, silhouette] # views to refit the recipe on; each costs a pass over both cohorts
comparators: {} # name: a CSV with `file` and `score`, as in +evaluation.comparators.reader=scores.csv
densenet_weights: null # for Cohen's extent and opacity; null looks in torchxrayvision's cache, and never downloads
cases: 4 # films shown for each way of disagreeing with the stage
timelines: 200 # the most patients drawn, those with the most films first
steadiness: 40 # validation films that are altered and scored again; each costs as much as 13 others
