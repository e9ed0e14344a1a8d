"""Choose drive gains from the inertia and the gravity load of each joint."""
