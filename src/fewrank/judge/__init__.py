"""What is worth judging next, and a language model that learns to judge from examples."""
