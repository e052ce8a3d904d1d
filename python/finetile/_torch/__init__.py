"""All that needs PyTorch. It is imported only once PyTorch has been, or is asked for."""
