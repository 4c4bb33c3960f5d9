[(class) (module)] @type
(superclass (_) @base)
[(method) (singleton_method)] @function
(assignment) @value
[(block) (do_block) (argument_list)] @skip
