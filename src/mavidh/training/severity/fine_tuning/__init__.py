"""A backbone that is fine-tuned end to end, on every scale and on masks of opacity at once."""
