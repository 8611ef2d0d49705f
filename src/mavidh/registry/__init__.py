"""Registered versions, the gate, promotion and the history of the champion."""
