"""What users import: `Agent`, `Context` and `connect`."""
