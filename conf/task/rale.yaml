# RALE, 0 to 48, over four quadrants.
scale: rale
