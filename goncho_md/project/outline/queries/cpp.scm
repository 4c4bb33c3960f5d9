[(class_specifier body: (_)) (namespace_definition)] @type
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
(alias_declaration) @value
