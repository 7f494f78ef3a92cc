"""Read the text, table and attack files that users write."""
