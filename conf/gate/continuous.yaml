# Added to default.yaml for a rating such as mRALE. A relative MAE is the MAE over the scale's range.
checks:
  # A model fitted to shuffled ratings can follow validation films by luck, but not out of fold.
  - { name: min_cv_pearson, title: cross-validated Pearson, cohort: cv, metric: pearson, min: 0.5 }
  - { name: min_pearson_low, title: "cross-validated Pearson, lower end", cohort: cv, metric: pearson_low, above: 0 }
  - { name: min_pearson, title: validation Pearson, cohort: validation, metric: pearson, min: 0.6 }
  - { name: min_pearson_low, title: "validation Pearson, lower end", cohort: validation, metric: pearson_low, above: 0 }
  # Correlation does not see ratings that are all too high or too low.
  - { name: max_relative_mae, title: validation relative MAE, cohort: validation, metric: relative_mae, max: 0.2 }
  - { name: max_relative_mae_rise, title: relative MAE under the champion's, cohort: champion, metric: difference, max_drop: 0.02 }

  # Too noisy to decide by on 100 films. `gate=strict` switches them on.
  - { name: max_relative_mae_high, title: "validation relative MAE, upper end", cohort: validation, metric: relative_mae_high, max: null }
  - { name: min_paired_low, title: "paired interval, lower end", cohort: champion, metric: difference_low, min: null }
