[(class_declaration) (object_declaration)] @type
(delegation_specifier) @base
(function_declaration) @function
[(property_declaration) (enum_entry) (type_alias) (class_parameter)] @value
[(block) (lambda_literal) (object_literal)] @skip
