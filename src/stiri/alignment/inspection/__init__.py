"""`stiri inspect`, and the checks of input quality."""
