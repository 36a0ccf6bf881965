; The grammar's query ends by calling every key a string.
(pair key: (string) @property)
