# Added to default.yaml for a task whose outcome is yes or no.
checks:
  # A scorer fitted to shuffled labels can rank validation films well by luck, but not out of fold.
  - { name: min_cv_auroc, title: cross-validated AUROC, cohort: cv, metric: auroc, min: 0.65 }
  - { name: min_auroc_low, title: "cross-validated AUROC, lower end", cohort: cv, metric: auroc_low, above: 0.5 }
  - { name: min_auroc, title: validation AUROC, cohort: validation, metric: auroc, min: 0.70 }
  - { name: min_auroc_low, title: "validation AUROC, lower end", cohort: validation, metric: auroc_low, above: 0.5 }
  - { name: not_icu_lowest, title: "'not ICU' has the lowest median", cohort: validation, metric: not_icu_lowest, holds: true }
  - { name: max_auroc_drop, title: AUROC less the champion's, cohort: champion, metric: difference, max_drop: 0.03 }
  # A cohort need not be rated, so this decides only if it is given a limit.
  - { name: max_relative_mae_rise, title: ratings' relative MAE under the champion's, cohort: champion, metric: ratings/difference, max_drop: null }

  # Too noisy to decide by on a cohort as small as Hannover's. `gate=strict` switches the first three on.
  - { name: full_trend, title: full group trend, cohort: validation, metric: trend/follows, holds: false }
  - { name: min_ap_auroc, title: AUROC on AP films, cohort: validation, metric: ap_films/auroc, min: null }
  - { name: min_paired_low, title: "paired interval, lower end", cohort: champion, metric: difference_low, min: null }
  - { title: the difference on AP films, cohort: champion, metric: ap_films/difference, min: null }
