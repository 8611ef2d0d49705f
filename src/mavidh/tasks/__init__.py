"""What is predicted, and the scales that radiologists rate on. Bundles carry both, so this needs no torch."""
