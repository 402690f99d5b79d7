"""From missing trials to stored predictions, in this process or on Ray actors."""
