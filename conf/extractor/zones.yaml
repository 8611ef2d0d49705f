# Grey level and texture in six zones, with no weights.
_target_: mavidh.training.extractors.zones.ZoneStatistics
size: 112
