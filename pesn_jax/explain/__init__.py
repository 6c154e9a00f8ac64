"""What each node says, as results and as pictures. May import `fast` and what lies below it."""
