"""What input events share: their fields, their base type and the decoder."""
