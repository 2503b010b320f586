"""Plans that an agent writes in mid-task: what they may use, their check, and their running."""
