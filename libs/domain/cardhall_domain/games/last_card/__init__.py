"""Last Card: match the colour or the symbol, and call your last card."""

from cardhall_domain.games.last_card.game import LastCard

__all__ = ["LastCard"]
