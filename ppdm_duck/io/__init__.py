"""Readers, writers and dataframe conversion, for every table type and layout."""
