"""Sending events, and seeing to those that got stuck on their way in or out."""
