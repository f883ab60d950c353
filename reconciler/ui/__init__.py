"""The browser page. It shows and does what the commands do, and stores only unsaved text."""
