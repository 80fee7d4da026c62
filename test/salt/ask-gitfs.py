"""Prints what Salt serves under each configuration of a JSON file: its environments, their files, and pillars."""

import json
import multiprocessing
import sys
import tempfile
from pathlib import Path
from typing import Any

import salt.config
import salt.fileserver
import salt.pillar
import salt.runners.git_pillar


def served(fileserver: Any, saltenv: str) -> dict[str, str]:
    names = fileserver.file_list({"saltenv": saltenv})
    return {name: Path(fileserver.find_file(name, saltenv)["path"]).read_text() for name in names}


def ask(case: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as root:
        config = Path(root, "master")
        config.write_text(json.dumps({"root_dir": root, "interface": "127.0.0.1", **case["config"]}))
        opts = salt.config.master_config(str(config))
        if "saltenvs" in case:
            fileserver = salt.fileserver.Fileserver(opts)
            fileserver.update()
            environments = sorted(fileserver.envs())
            files = {name: served(fileserver, name) for name in [*environments, *case["saltenvs"]]}
            return {"environments": environments, "files": files}
        salt.runners.git_pillar.__opts__ = opts
        salt.runners.git_pillar.update()
        return {
            "pillars": [
                salt.pillar.Pillar(dict(opts), {}, "web1", query.get("saltenv"), pillarenv=query.get("pillarenv"))
                .compile_pillar()
                for query in case["queries"]
            ]
        }


if __name__ == "__main__":
    # Salt keeps its remotes for as long as a process lives.
    with multiprocessing.Pool(2, maxtasksperchild=1) as pool:
        print(json.dumps(pool.map(ask, json.loads(Path(sys.argv[1]).read_text()), chunksize=1)))
