"""Erasing a person, legal holds, and receipts."""
