"""From the log to SQL.

`stream` follows a stream and hands each record to its `table`, which replays it. `effects` says
what a record means for results and chips, and `saving` writes many of those in one transaction.
"""
