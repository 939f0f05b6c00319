"""Euchre: name trumps, and take three of the five tricks with your partner."""

from cardhall_domain.games.euchre.game import Euchre

__all__ = ["Euchre"]
