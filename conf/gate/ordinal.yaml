# Added to default.yaml for ordered classes, such as mild, moderate and severe. Kappa is weighted.
checks:
  # A model fitted to shuffled ratings can follow validation films by luck, but not out of fold.
  - { name: min_cv_kappa, title: cross-validated kappa, cohort: cv, metric: kappa, min: 0.4 }
  - { name: min_kappa_low, title: "cross-validated kappa, lower end", cohort: cv, metric: kappa_low, above: 0 }
  - { name: min_kappa, title: validation kappa, cohort: validation, metric: kappa, min: 0.5 }
  - { name: min_kappa_low, title: "validation kappa, lower end", cohort: validation, metric: kappa_low, above: 0 }
  - { name: max_kappa_drop, title: kappa less the champion's, cohort: champion, metric: difference, max_drop: 0.05 }

  # Too noisy to decide by on 100 films. `gate=strict` switches it on.
  - { name: min_paired_low, title: "paired interval, lower end", cohort: champion, metric: difference_low, min: null }
