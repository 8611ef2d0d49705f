# Each scale that the training cohort is rated on is learnt. A binary task's scorer reads those ratings.
# A cohort with no ratings is scored as with `findings=extracted`.
_target_: mavidh.training.severity.rated_findings.RatedFindings
penalty: 0.003
mirror: true
