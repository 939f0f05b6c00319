"""Gin Rummy: turn your hand into melds, and knock."""

from cardhall_domain.games.gin_rummy.game import GinRummy

__all__ = ["GinRummy"]
