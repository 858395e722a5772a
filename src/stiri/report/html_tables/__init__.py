"""The tables of the HTML report, as rows of formatted cells."""
