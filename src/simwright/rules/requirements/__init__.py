"""SimReady requirements and the checks of OpenUSD's validators, under their original codes."""
