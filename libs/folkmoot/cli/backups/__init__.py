"""Taking a backup, and bringing one back."""
