"""The declaration and parsing of every option."""
