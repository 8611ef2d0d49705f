"""Films with reference lung masks, for training the segmenter."""

from mavidh.data.mask_sets.loaders import MaskSet, load_covid_qu_ex, load_folder, load_nlm, load_v7

__all__ = ["MaskSet", "load_covid_qu_ex", "load_folder", "load_nlm", "load_v7"]
