"""Generated from `proto/folkmoot/v1` by `make proto`."""
