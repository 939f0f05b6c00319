"""From a ticket to a seat: holding its stake, opening its table and seating its player."""
