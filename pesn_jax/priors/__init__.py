"""What is known of a phrase as a whole, and trees as flat arrays that carry it. May import `syntax`."""
