"""Trains the paper's convolutional VAE."""
