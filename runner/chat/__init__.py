"""The entry `heartbeat-chat`: reading a Telegram chat, and carrying out its orders."""
