"""What players and spectators are sent, live and in replay."""
