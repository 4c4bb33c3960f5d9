[(class_declaration) (interface_declaration) (enum_declaration) (record_declaration) (annotation_type_declaration)] @type
[(superclass (_) @base) (super_interfaces (_ (_) @base)) (extends_interfaces (_ (_) @base))]
[(method_declaration) (constructor_declaration) (annotation_type_element_declaration)] @function
[(variable_declarator) (enum_constant)] @value
(record_declaration parameters: (_ (formal_parameter) @value))
[(block) (object_creation_expression)] @skip
(enum_constant body: (_) @skip)
