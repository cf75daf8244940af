"""Sending rows down a fitted tree."""
