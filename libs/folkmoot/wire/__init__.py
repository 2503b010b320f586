"""What travels between agents: envelopes, content, subjects and error codes."""
