"""A whole hall on this computer: nats-server and each service as a process."""
