"""Each of mavidh's speeds, beside its baseline. Run it with `make bench`."""
