"""Query steps on baskets and patterns: support counting and the inverted file."""
