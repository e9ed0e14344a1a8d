"""Note types, each declared once with its manual page, and the notes that are recorded with them."""
