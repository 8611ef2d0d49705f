"""Statistics of scores against labels and ratings, with their intervals."""
