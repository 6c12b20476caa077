;; The world remit:tool, whose every call gives {}.
(component
  (core module $module
    (memory (export "memory") 1)
    (data (i32.const 0) "\00\00\00\00\0c\00\00\00\02\00\00\00{}")
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 1024))
    (func (export "call") (param i32 i32 i32 i32) (result i32) (i32.const 0)))
  (core instance $core (instantiate $module))
  (func (export "call") (param "name" string) (param "args" string) (result (result string (error string)))
    (canon lift (core func $core "call") (memory (core memory $core "memory")) (realloc (core func $core "realloc")))))
