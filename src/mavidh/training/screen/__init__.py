"""The screen, which learns without labels to tell an upright frontal chest from any other picture."""
