; The grammar's query ends by calling every field a property, methods included.
(method_declaration name: (field_identifier) @function)
(call_expression function: (selector_expression field: (field_identifier) @function))
