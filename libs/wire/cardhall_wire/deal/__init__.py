"""Proofs of a deal, receipts, and checking both."""
