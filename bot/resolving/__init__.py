"""The folder of `mirror resolve`: laying a conflict out in it, and reading back what a person made of it."""
