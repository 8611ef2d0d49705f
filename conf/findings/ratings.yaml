# Each scale that the training cohort is rated on is learnt. A binary task's scorer reads those ratings.
# A cohort with no ratings is scored as with `findings=extracted`.
_target_: mavidh.training.severity.rated_findings.RatedFindings
penalty: 0.003
mirror: true
steadiness: # the weight of the gap between the ratings of a film and of a copy; 0 spares its features
  _target_: mavidh.training.severity.twins.TwinWeights
  altered: 2.0 # with another contrast, turn, size or compression
  shifted: 20.0 # cut out a little differently
