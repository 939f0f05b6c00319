"""Fireworks: build five piles together, seeing every hand but your own."""

from cardhall_domain.games.fireworks.game import Fireworks

__all__ = ["Fireworks"]
