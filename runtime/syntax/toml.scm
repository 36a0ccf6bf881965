; Only a table's name keeps the colour of a type.
(pair (bare_key) @property)
