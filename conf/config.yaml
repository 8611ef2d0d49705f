# experiment=study is the recommended recipe. Choose another option with `scorer=tree`, change a value with
# `scorer.C=0.1`, and print the result with `--cfg job`.
defaults:
  - _self_
  - task: icu
  - labels: icu # before `data`, which may choose another
  - data: public
  - masks: covid_qu_ex
  - segmenter: resnet
  - trainer: default
  - screen: default
  - preprocess: lungs
  - network: none
  - extractor: backbone
  - student: none
  - findings: ratings
  - scorer: shrunk
  - evaluation: default
  - sweep: grid
  - experiment: null
  - override hydra/sweeper: mavidh
  - override hydra/help: mavidh
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

name: mavidh # of the MLflow experiment and of the registered model
run_name: null # MLflow makes one up
int8: false # try int8 networks in the bundle, and keep each that leaves the answers as they were
register: true # whether `run` and `train-segmenter` make a version
seed: 0
data_dir: ??? # the folder that `mavidh download` fills
cache_dir: outputs # under the project's root; safe to delete
scales: [] # YAML files of further scales that the tables are rated on
segmenter_folds: null # also train the segmenter on this many folds, and log their mean validation Dice
loader_workers: 0 # processes that make the segmenter's and the network's batches; they change no result

start_from: null # a model to take the segmenter, the screen and the features from: a name, version, alias or folder
take: # the model that each part is taken from; null trains it
  segmenter: ${start_from}
  screen: ${start_from}
  features: ${start_from}
  severity: null

split: # of the mask set, by patient; the test split is used for nothing but the reported Dice
  seed: ${seed}
  validation: 0.1
  test: 0.2

cv: # on the training cohort, by patient
  seed: ${seed}
  folds: 5
  repeats: 5

hydra: # MLflow keeps the config, so Hydra writes nothing
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: .
    subdir: .
