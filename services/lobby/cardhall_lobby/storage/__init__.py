"""The lobby's SQL tables, and reading and writing them."""
