"""From a visual model to a prop: bodies, fitted colliders, mass properties, joints and grasp lines."""
