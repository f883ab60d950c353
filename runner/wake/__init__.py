"""What a wake does, from its first look to the line that it leaves."""
