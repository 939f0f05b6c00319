"""No-limit Texas hold'em, as a cash game."""

from cardhall_domain.games.holdem.game import FirstHoldem, Holdem

__all__ = ["FirstHoldem", "Holdem"]
