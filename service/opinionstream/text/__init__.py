"""From raw text to the hashed tokens and features that models count."""
