"""Device models (`model.load_device`) and the occupancy calculation (`occupancy.occupancy`)."""
