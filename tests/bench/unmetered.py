"""Runs a Remit tool on wasmtime's defaults, without fuel or epochs: a line of arguments in, a line of output out.

The peers' Python runs this file, with a component and the name of its tool. After those, `fuel` switches on
wasmtime's own metering, to show what that costs by itself.
"""

import sys

from wasmtime import Config, Engine, Store, WasiConfig  # type: ignore[import-not-found]
from wasmtime.component import Component, Linker  # type: ignore[import-not-found]

path, tool, *fuel = sys.argv[1:]
config = Config()
config.consume_fuel = bool(fuel)
engine = Engine(config)
component = Component.from_file(engine, path)
linker = Linker(engine)
linker.add_wasip2()
for args in sys.stdin:
    with Store(engine) as store:
        store.set_wasi(WasiConfig())
        if fuel:
            store.set_fuel(2**62)
        call = linker.instantiate(store, component).get_func(store, "call")
        print(call(store, tool, args).payload, flush=True)
