# The cohort's `label`. For Cohen: 'future icu' against 'not icu'.
_target_: mavidh.data.labels.given
_partial_: true
