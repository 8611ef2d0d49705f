# What `mavidh promote` asks of a version. Change a value with `gate.min_auroc=0.8`.
# With null or false, a figure is reported and decides nothing. The leak and load checks always decide.
min_dice: 0.93 # on the mask set's test split
min_cv_auroc: 0.65 # out of fold; a scorer fitted to shuffled labels can rank validation films well by luck
min_auroc: 0.70 # on the validation cohort
min_auroc_low: 0.5 # the lower end of both 95% intervals, so that neither AUROC is chance
not_icu_lowest: true # of the four groups' median scores
max_refusal_rate: 0.05 # on the validation cohort
max_auroc_drop: 0.03 # under the champion's, on the same films
max_latency_ratio: 1.5 # to the champion's, on this machine

# Too noisy to decide by on a cohort as small as Hannover's. `gate=strict` switches them on.
min_paired_low: null # the lower end of the paired 95% interval of the AUROC less the champion's
min_ap_auroc: null # on AP films alone, where the projection gives nothing away
full_trend: false # not ICU < near release < near admission and in ICU
