(class_heritage (_) @base)
(field_definition property: (_) @name) @value
