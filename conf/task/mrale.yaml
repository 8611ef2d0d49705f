# The modified RALE, 0 to 24, over two lungs.
scale: mrale
