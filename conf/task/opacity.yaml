# Degree of opacity, 0 to 6, as in Cohen's ratings.
scale: opacity
