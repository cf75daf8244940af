"""The search of large nodes through byte histograms with a proved bound."""
