"""Dou Dizhu: the landlord and the two others race to be out of cards."""

from cardhall_domain.games.dou_dizhu.game import DouDizhu

__all__ = ["DouDizhu"]
