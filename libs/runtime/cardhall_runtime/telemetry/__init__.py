"""Logs, metrics, probes, and the troubles that status shows."""
