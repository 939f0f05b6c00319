"""The export file, and verifying one."""
