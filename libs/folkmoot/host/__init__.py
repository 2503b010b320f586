"""Running on the bus: the durable loop, and what every process needs around it."""
