"""The convolutional VAE of Latent Chords (Macaya, Cádiz, Cartagena and Parra, 2020)."""
