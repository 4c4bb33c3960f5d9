[(type_spec) (type_alias)] @type
; An embedded type lends its members.
[(type_alias type: (_) @base) (field_declaration !name type: (_) @base) (interface_type (type_elem) @base)]
[(function_declaration) (method_elem)] @function
(method_declaration receiver: (_ (_ type: (_) @owner))) @function
[(const_spec name: (identifier) @name) (var_spec name: (identifier) @name) (field_declaration name: (_) @name)] @value
[(func_literal) (composite_literal)] @skip
