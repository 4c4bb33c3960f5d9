[(class_declaration) (protocol_declaration)] @type
(inheritance_specifier (_) @base)
[(function_declaration) (protocol_function_declaration)] @function
[(property_declaration) (protocol_property_declaration) (typealias_declaration)] @value
(enum_entry name: (_) @name) @value
[(lambda_literal) (computed_property)] @skip
