[(class_declaration) (interface_declaration) (trait_declaration) (enum_declaration)] @type
(base_clause (_) @base)
[(function_definition) (method_declaration)] @function
[(const_element) (property_element) (enum_case)] @value
(arguments) @skip
