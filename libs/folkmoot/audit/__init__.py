"""Reading the record: what happened in a task, and whether the record proves it."""
