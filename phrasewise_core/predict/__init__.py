"""What every model does alike: taking texts, leaving some unscored, and handing out results a batch at a time."""
