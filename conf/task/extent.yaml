# Geographic extent, 0 to 8, as in RALO and Cohen's ratings.
scale: extent
