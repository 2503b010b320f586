"""Keys, certificates, signing and verifying."""
