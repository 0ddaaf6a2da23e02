"""Publishing a release: the options and runner of `hide`, ledgers, policies and SQL scripts."""
