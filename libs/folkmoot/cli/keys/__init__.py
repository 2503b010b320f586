"""Keys and credentials: for agents, teams, strangers and outside callers."""
