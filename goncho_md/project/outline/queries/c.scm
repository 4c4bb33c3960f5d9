[(struct_specifier body: (_)) (union_specifier body: (_)) (enum_specifier body: (_))] @type
[(function_definition) (preproc_function_def)] @function
[(declaration declarator: (_) @name) (field_declaration declarator: (_) @name) (type_definition declarator: (_) @name)] @value
[(enumerator) (preproc_def)] @value
[(argument_list) (initializer_list)] @skip
