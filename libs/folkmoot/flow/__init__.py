"""What users write in `folkmoot.yaml`, and the engine that runs its flows."""
