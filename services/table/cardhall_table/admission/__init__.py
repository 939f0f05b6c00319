"""Whether there is room for another table or spectator."""
