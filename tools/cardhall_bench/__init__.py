"""Loading a hall and measuring it. bench/README.md gives the method.

A `crowd` opens tables of `bots`, whose calls travel by `links` or `sockets`. A `probe` reads the
hall's processes, `measuring` times a window of play, and `accounts` checks it against the hall.
"""
