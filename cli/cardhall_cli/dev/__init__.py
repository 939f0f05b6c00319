"""`cardhall dev`: one scene in this process, played from a browser. It can reach no hall."""
