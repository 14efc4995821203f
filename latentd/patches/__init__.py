"""Ready-made patches for controllers and hosts, drawn from the parameter table and a model."""
