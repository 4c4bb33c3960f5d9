[(abstract_class_declaration) (interface_declaration) (enum_declaration) (type_alias_declaration)] @type
[(internal_module) (module)] @type
(type_annotation) @skip
[(extends_clause value: (_) @base) (extends_type_clause (_) @base)]
(type_alias_declaration value: [
  [(type_identifier) (generic_type) (nested_type_identifier)] @base
  (_ [(type_identifier) (generic_type) (nested_type_identifier)] @base)])
[(function_signature) (method_signature) (abstract_method_signature)] @function
[(public_field_definition) (property_signature) (enum_assignment)] @value
(enum_body (property_identifier) @value)
[(required_parameter [(accessibility_modifier) "readonly"] pattern: (_) @name)
 (optional_parameter [(accessibility_modifier) "readonly"] pattern: (_) @name)] @member
