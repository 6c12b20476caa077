"""Runs a Remit tool on wasmtime's defaults, without fuel or epochs: a line of arguments in, a line of output out.

The peers' Python runs this file, with a component and the name of its tool.
"""

import sys

from wasmtime import Engine, Store, WasiConfig  # type: ignore[import-not-found]
from wasmtime.component import Component, Linker  # type: ignore[import-not-found]

path, tool = sys.argv[1:]
engine = Engine()
component = Component.from_file(engine, path)
linker = Linker(engine)
linker.add_wasip2()
for args in sys.stdin:
    with Store(engine) as store:
        store.set_wasi(WasiConfig())
        call = linker.instantiate(store, component).get_func(store, "call")
        print(call(store, tool, args).payload, flush=True)
