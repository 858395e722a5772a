"""What only reproduces the paper: Powell's method, MCML, Table 1 and the cross-check."""
