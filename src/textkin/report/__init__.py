"""How tables and arrays look to a person: pages of one file, which work offline."""
