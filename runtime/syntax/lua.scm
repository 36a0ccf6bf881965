; The grammar's query gives a table's braces the colour of a type.
(table_constructor ["{" "}"] @punctuation)
