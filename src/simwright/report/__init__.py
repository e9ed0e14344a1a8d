"""Results as text, JSON and other documents."""
