"""Drawn chest films with known lungs and a known course, for the demo and the tests."""

from mavidh.data.phantoms.drawing import Phantom, draw_phantom
from mavidh.data.phantoms.study import write_phantom_study

__all__ = ["Phantom", "draw_phantom", "write_phantom_study"]
