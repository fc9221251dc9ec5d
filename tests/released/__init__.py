"""What released versions stored."""
