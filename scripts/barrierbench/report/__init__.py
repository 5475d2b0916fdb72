"""`barrierbench report`: findings, plots and the pages that hold them."""
