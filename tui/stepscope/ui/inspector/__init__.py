"""The tabs that explain what the cursor is on."""
