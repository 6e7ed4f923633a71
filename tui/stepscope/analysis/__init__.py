"""Pure functions of the model: findings, where the time went, comparison."""
