"""The labelled cases that train and score the local judge, and the code that reads them."""
