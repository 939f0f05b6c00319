"""Keys, tokens, an outside issuer and invite codes."""
