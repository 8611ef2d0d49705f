"""What is asked of a cohort's scores: groups, subsets, cases and rivals."""
