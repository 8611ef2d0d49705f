# Settings live in conf/, starting from conf/pipeline.yaml. params.yaml is composed from them: do not edit it.
# PYTHONPATH makes a queued experiment run the code that it was queued with.
stages:
  prepare:
    cmd: PYTHONPATH=src mavidh stage prepare
    always_changed: true # it looks at the data itself, wherever conf/ says that lies
    deps: [conf]
    outs:
      - params.yaml: { cache: false, persist: true }
      - pipeline/data.yaml: { cache: false }
      - pipeline/segmenter.key: { cache: false } # of the masks, settings and code that the weights depend on

  train-segmenter:
    cmd: PYTHONPATH=src mavidh stage train-segmenter
    deps: [pipeline/segmenter.key]
    params: [name, seed, segmenter, segmenter_folds, trainer]
    outs: [pipeline/segmenter]
    metrics:
      - pipeline/segmenter.json: { cache: false }

  extract:
    cmd: PYTHONPATH=src mavidh stage extract
    deps: [src/mavidh, pipeline/data.yaml, pipeline/segmenter]
    params: [seed, screen, preprocess, network, extractor, student, findings, labels, cv]
    outs: [pipeline/features]

  fit:
    cmd: PYTHONPATH=src mavidh stage fit
    deps: [src/mavidh, pipeline/data.yaml, pipeline/segmenter, pipeline/features]
    params:
      - params.yaml: # all of them, because its run logs all of them
    outs: [pipeline/model]
    metrics:
      - pipeline/fit.json: { cache: false }

  evaluate:
    cmd: PYTHONPATH=src mavidh stage evaluate
    deps: [src/mavidh, pipeline/data.yaml, pipeline/model]
    params: [evaluation]
    outs: [pipeline/validation]
    metrics:
      - pipeline/evaluate.json: { cache: false }

plots:
  - ROC out of fold:
      x: false positive rate
      y: { pipeline/model/roc.csv: sensitivity }
  - ROC on the validation cohort:
      x: false positive rate
      y: { pipeline/validation/roc.csv: sensitivity }
  - Confusion on the validation cohort:
      template: confusion
      x: label
      y: { pipeline/validation/decisions.csv: decision }
  - pipeline/validation/groups.png
  - pipeline/segmenter/run/learning_curves.png
