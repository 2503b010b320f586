"""Running a stack: its supervisor, its processes, and looking in on them."""
