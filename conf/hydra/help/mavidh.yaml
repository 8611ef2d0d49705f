defaults:
  - default

template: |
  usage: mavidh COMMAND [GROUP=OPTION ...] [KEY=VALUE ...]
         mavidh evaluate|register RUN_ID...
         mavidh evaluate MODEL --cohort TABLE    (see `mavidh evaluate MODEL --help`)

  A stage first runs the earlier ones whose results are not cached.
  `--cfg job` prints every key, and `--config-dir DIR` adds options of your own.

  $APP_CONFIG_GROUPS
