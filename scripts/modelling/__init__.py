"""The build of the shipped models."""
