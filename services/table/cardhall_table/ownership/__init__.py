"""Which server has which tables: adopting them, giving them up, and the servers as a group."""
