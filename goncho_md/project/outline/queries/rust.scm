[(struct_item) (enum_item) (union_item) (trait_item) (mod_item) (type_item)] @type
(impl_item type: (_) @owner) @extension
[(impl_item trait: (_) @base) (type_item type: (_) @base)]
[(function_item) (function_signature_item)] @function
[(const_item) (static_item) (field_declaration) (enum_variant) (associated_type) (macro_definition)] @value
(enum_variant body: (_) @skip)
(use_declaration (visibility_modifier)) @export
(use_declaration) @import
(macro_invocation) @unparsed
