"""What each unit did to the label, as results and as pictures. May import `classify` and what lies below it."""
