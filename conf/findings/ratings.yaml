# The scorer reads six Brixia zones, extent and opacity, learnt from the training cohort's ratings.
# A cohort with no ratings is scored as with `findings=extracted`.
_target_: mavidh.training.severity.rated_findings.RatedFindings
penalty: 0.003
mirror: true
