"""From the cuts' features to a label: the SVM, the networks and the vote. May import `features` and `segment`."""
