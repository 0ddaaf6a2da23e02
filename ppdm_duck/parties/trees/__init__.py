"""Multi-party decision trees. Each partitioning supplies a splitter to the common tree grower."""
