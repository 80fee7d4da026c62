"""Sets up the process that has the real Salt. It serves Salt's modules, and those of the tree that need Salt."""

from __future__ import annotations

import logging

from brine_bridge import scope
from brine_bridge.dunders import globals_for
from brine_bridge.loader import Loader
from brine_bridge.operations import OPERATIONS
from brine_bridge.server import run_server

from .library import Library
from .links import lead_back_to_brine
from .options import Options, complete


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
    run_server(descriptor, {"tree": tree, "salt": library}, OPERATIONS)
