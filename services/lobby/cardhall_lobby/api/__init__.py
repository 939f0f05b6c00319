"""LobbyService: checking requests and writing responses."""
