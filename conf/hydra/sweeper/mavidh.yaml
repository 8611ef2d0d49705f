# The settings of a sweep are in the group `sweep`.
_target_: hydra_plugins.mavidh_sweeper.MavidhSweeper
command: fit # the command line fills it in
