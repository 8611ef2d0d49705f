# For a validation cohort of several hundred patients. What is not set here is as in default.yaml.
min_paired_low: -0.03
min_ap_auroc: 0.65
full_trend: true
