"""NATS and JetStream: logins, streams, and the few operations that we use."""
