"""Who players are: their names, and what staff have done to them."""
