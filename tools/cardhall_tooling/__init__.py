"""What the commands, the local supervisor and the load generator share."""
