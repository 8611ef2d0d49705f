# Mild, moderate or severe. Other classes: see docs/own-data.md.
scale: severity
