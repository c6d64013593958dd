"""What a network makes of sentences that it leaves as they are, in plain arrays."""
