; What each grammar defines and imports. A line with two semicolons begins a section, and `reader.py` has the captures.

;; python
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

;; script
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

;; javascript
(class_heritage (_) @base)
(field_definition property: (_) @name) @value

;; typescript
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

;; go
[(type_spec) (type_alias)] @type
; An embedded type lends its members.
[(type_alias type: (_) @base) (field_declaration !name type: (_) @base) (interface_type (type_elem) @base)]
[(function_declaration) (method_elem)] @function
(method_declaration receiver: (_ (_ type: (_) @owner))) @function
[(const_spec name: (identifier) @name) (var_spec name: (identifier) @name) (field_declaration name: (_) @name)] @value
[(func_literal) (composite_literal)] @skip

;; rust
[(struct_item) (enum_item) (union_item) (trait_item) (mod_item) (type_item)] @type
(impl_item type: (_) @owner) @extension
[(impl_item trait: (_) @base) (type_item type: (_) @base)]
[(function_item) (function_signature_item)] @function
[(const_item) (static_item) (field_declaration) (enum_variant) (associated_type) (macro_definition)] @value
(enum_variant body: (_) @skip)
(use_declaration (visibility_modifier)) @export
(use_declaration) @import
(macro_invocation) @unparsed

;; java
[(class_declaration) (interface_declaration) (enum_declaration) (record_declaration) (annotation_type_declaration)] @type
[(superclass (_) @base) (super_interfaces (_ (_) @base)) (extends_interfaces (_ (_) @base))]
[(method_declaration) (constructor_declaration) (annotation_type_element_declaration)] @function
[(variable_declarator) (enum_constant)] @value
(record_declaration parameters: (_ (formal_parameter) @value))
[(block) (object_creation_expression)] @skip
(enum_constant body: (_) @skip)

;; c
[(struct_specifier body: (_)) (union_specifier body: (_)) (enum_specifier body: (_))] @type
[(function_definition) (preproc_function_def)] @function
[(declaration declarator: (_) @name) (field_declaration declarator: (_) @name) (type_definition declarator: (_) @name)] @value
[(enumerator) (preproc_def)] @value
[(argument_list) (initializer_list)] @skip

;; cpp
[(class_specifier body: (_)) (namespace_definition)] @type
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
(alias_declaration) @value

;; c_sharp
[(class_declaration) (struct_declaration) (interface_declaration) (enum_declaration) (record_declaration)] @type
(base_list (_) @base)
[(method_declaration) (constructor_declaration) (delegate_declaration) (local_function_statement)] @function
[(variable_declarator) (property_declaration) (event_declaration) (enum_member_declaration)] @value
[(block) (argument_list)] @skip

;; ruby
[(class) (module)] @type
(superclass (_) @base)
[(method) (singleton_method)] @function
(assignment) @value
[(block) (do_block) (argument_list)] @skip

;; php
[(class_declaration) (interface_declaration) (trait_declaration) (enum_declaration)] @type
(base_clause (_) @base)
[(function_definition) (method_declaration)] @function
[(const_element) (property_element) (enum_case)] @value
(arguments) @skip

;; kotlin
[(class_declaration) (object_declaration)] @type
(delegation_specifier) @base
(function_declaration) @function
[(property_declaration) (enum_entry) (type_alias) (class_parameter)] @value
[(block) (lambda_literal) (object_literal)] @skip

;; swift
[(class_declaration) (protocol_declaration)] @type
(inheritance_specifier (_) @base)
[(function_declaration) (protocol_function_declaration)] @function
[(property_declaration) (protocol_property_declaration) (typealias_declaration)] @value
(enum_entry name: (_) @name) @value
[(lambda_literal) (computed_property)] @skip
