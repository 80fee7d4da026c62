"""Sets up the process that has the real Salt. It serves Salt's modules, and those of the tree that need Salt."""

from __future__ import annotations

import logging

from brine_bridge import scope
from brine_bridge.dunders import globals_for
from brine_bridge.loader import Function, Loader
from brine_bridge.operations import OPERATIONS
from brine_bridge.server import run_server

from .beacons import poll_beacon
from .library import Library
from .links import lead_back_to_brine
from .options import Options, complete
from .renderers import render_stage, render_template

_LIBRARY_OPERATIONS: dict[str, Function] = {
    "defines": Library.defines,
    "poll_beacon": poll_beacon,
    "render_stage": render_stage,
    "render_template": render_template,
}


def serve(descriptor: int, folder: str) -> None:
    def globals_with_salt(loader: Loader, kind: str) -> dict[str, object]:
        return {**globals_for(loader, kind), "__opts__": Options(), "__context__": library.context}

    tree = Loader(folder, globals_with_salt)
    library = tree.library = Library(tree)
    scope.completions["opts"] = complete
    lead_back_to_brine(tree.globals_for("modules")["__salt__"])
    # Salt holds back what is logged until a daemon has set up its handlers, and logs Python's deprecation warnings.
    logging.getLogger().handlers.clear()
    logging.getLogger().setLevel(logging.WARNING)
    logging.getLogger("py.warnings").disabled = True
    # These log an error before they raise it, with lines of the file, which may be a pillar's.
    for renderer in ("salt.utils.templates", "salt.serializers", "salt.loaded.int.render"):
        logging.getLogger(renderer).setLevel(logging.CRITICAL)
    run_server(descriptor, {"tree": tree, "salt": library}, {**OPERATIONS, **_LIBRARY_OPERATIONS})
