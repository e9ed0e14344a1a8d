"""The PhysX population contract, as one table. B-numbers in the code refer to docs/behaviours.md."""
