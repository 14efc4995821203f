"""What training leaves behind: the networks, the pad and the file that holds them."""
