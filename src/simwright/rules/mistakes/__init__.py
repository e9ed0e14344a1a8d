"""Rules for probable authoring mistakes that are valid USD, so the parser records no note for them."""
