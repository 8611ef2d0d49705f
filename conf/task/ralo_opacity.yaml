# Degree of opacity, 0 to 8, as in RALO.
scale: ralo_opacity
