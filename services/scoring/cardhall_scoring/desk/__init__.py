"""What a support desk asks about a player: what went wrong, and where their chips went."""
