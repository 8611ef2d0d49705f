# Every known ICU outcome, whether the film was taken before admission or after it.
_target_: mavidh.data.labels.icu_outcome
_partial_: true
