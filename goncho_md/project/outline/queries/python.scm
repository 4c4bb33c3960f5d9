(class_definition) @type
(class_definition superclasses: (_ [(identifier) (attribute) (subscript) (call)] @base))
(function_definition body: (_) @local) @function
(type_alias_statement . (_) @name) @value
(assignment left: [(identifier) @name (pattern_list (identifier) @name) (tuple_pattern (identifier) @name)]) @value
(assignment
  left: [(attribute object: (_) @self attribute: (_) @name) (pattern_list (attribute object: (_) @self attribute: (_) @name))]
  (#any-of? @self "self" "cls")) @attribute
(import_statement name: [(dotted_name) @module (aliased_import name: (_) @module alias: (_) @alias)]) @export
(import_from_statement module_name: (_) @module
  name: [(dotted_name) @original (aliased_import name: (_) @original alias: (_) @alias)]) @export
(import_from_statement module_name: (_) @module (wildcard_import) @original) @export
