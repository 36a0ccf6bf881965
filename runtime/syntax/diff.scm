; In place of the grammar's query, which borrows the colours of strings and keywords.
(addition) @diff.plus
(deletion) @diff.minus
(location) @function
[(command) (index) (old_file) (new_file)] @comment
