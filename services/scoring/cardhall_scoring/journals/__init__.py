"""Changes that are written to NATS first and copied into SQL, so that a restore loses none."""
