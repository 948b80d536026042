"""One module for each command, and the public shells that add `to_html` and `client=`."""
