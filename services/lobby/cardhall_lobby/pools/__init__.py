"""Who waits for what, and who sits with whom."""
