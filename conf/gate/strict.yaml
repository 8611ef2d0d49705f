# For a validation cohort of several hundred patients. Only the section of the version's task applies.
binary:
  min_paired_low: -0.03
  min_ap_auroc: 0.65
  full_trend: true
continuous:
  min_paired_low: -0.02
  min_pearson_low: 0.6
  max_relative_mae_high: 0.17
ordinal:
  min_paired_low: -0.05
  min_kappa_low: 0.5
