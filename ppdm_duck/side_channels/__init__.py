"""Side channels: kept columns that would reveal deletions or identify people."""
