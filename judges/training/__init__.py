"""Makes the local judge's weights from the committed cases. Needs the `train` extra."""
