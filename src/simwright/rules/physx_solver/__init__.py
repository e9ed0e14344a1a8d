"""Closed-form predictions of failures that PhysX's solver has and the other engines do not."""
