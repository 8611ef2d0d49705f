"""The HTTP server of `mavidh serve`, which stays bounded in memory and time whatever its clients do."""
