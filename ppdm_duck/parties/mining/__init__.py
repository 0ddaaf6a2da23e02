"""Multi-party itemset and rule mining: the level-wise miner with secret-shared counts."""
