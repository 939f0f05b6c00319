"""The lobby service: waiting pools and private tables.

Start with `tickets`, which has a ticket's states. Each package imports only those after it:
`api`, `seating`, `pools`, `storage`.
"""
