"""What is public about a world: its settings, channel plans, radio frames and MAC."""
