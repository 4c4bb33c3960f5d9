; What JavaScript and TypeScript share.
[(class_declaration) (class)] @type
[(function_declaration) (generator_function_declaration) (method_definition) (function_expression name: (_))] @function
[(statement_block) (arguments) (arrow_function) (array)] @local
; What a wrapper that is called at once declares is the module's own. So is what a UMD wrapper's factory does.
(call_expression function: [
  (function_expression body: (_) @body)
  (parenthesized_expression (_ body: (_) @body))
  (member_expression (parenthesized_expression (_ body: (_) @body)))]) @open
(call_expression
  function: [(function_expression) (parenthesized_expression (function_expression))]
  arguments: (_ (_ body: (_) @body))) @open
(variable_declarator name: [
  (identifier) @name
  (array_pattern (identifier) @name)
  (object_pattern [
    (shorthand_property_identifier_pattern) @name
    (pair_pattern value: (identifier) @name)
    (object_assignment_pattern left: (_) @name)
    (rest_pattern (_) @name)])]) @value
(pair key: (_) @name) @value
(object (shorthand_property_identifier) @name @value)
(assignment_expression left: (member_expression object: (this) property: (_) @name)) @attribute
(assignment_expression left: (member_expression) @name (#match? @name "^[\\w$.]*\\b(prototype|exports)\\b[\\w$.]*$")) @member
(assignment_expression left: (member_expression) @name (#match? @name "^[\\w$.]+$")) @value
(call_expression function: (_) @call arguments: (_ . (_) @owner . (string) @name) (#eq? @call "Object.defineProperty")) @member
(import_statement
  (import_clause [
    (identifier) @alias
    (namespace_import (_) @alias)
    (named_imports (import_specifier name: (_) @original alias: (_)? @alias))])
  source: (_) @module) @import
(export_statement (export_clause (export_specifier name: (_) @original alias: (_)? @alias)) source: (_)? @module) @export
(export_statement ["*" @original (namespace_export (_) @alias)] source: (_) @module) @export
(export_statement value: (identifier) @exported)
