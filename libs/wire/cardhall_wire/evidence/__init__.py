"""What the hall signs of each round, and checking it. docs/deal.md specifies the bytes."""
