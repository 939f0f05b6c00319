"""The ledger of play chips: its transfers, stakes and audit."""
