# Severe by the radiologist's Brixia total, of 18.
_target_: mavidh.data.labels.rated_severe
_partial_: true
brixia_at_least: 9
