"""Which encoder, pooling and whitening suit a collection (Forooghi, Sadeghi and Lu, 2024)."""
