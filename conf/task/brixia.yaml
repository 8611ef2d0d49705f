# The Brixia total, 0 to 18, over six zones.
scale: brixia
