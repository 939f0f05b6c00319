"""The log's records: writing, sealing, reading and replaying them."""
