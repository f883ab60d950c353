"""Changing the file: `init`, `add`, `remove` and `import`."""
