"""The one training loop, and the parts that an estimator hands to it."""
