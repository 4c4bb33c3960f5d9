[(class_declaration) (struct_declaration) (interface_declaration) (enum_declaration) (record_declaration)] @type
(base_list (_) @base)
[(method_declaration) (constructor_declaration) (delegate_declaration) (local_function_statement)] @function
[(variable_declarator) (property_declaration) (event_declaration) (enum_member_declaration)] @value
[(block) (argument_list)] @skip
