"""What bandshare understood of a user's topology or recording, for the terminal, as a picture and as JSON."""
