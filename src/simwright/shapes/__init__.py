"""Model to Shapes to Masses: collider cooking, mass properties, error measurement and fitting."""
