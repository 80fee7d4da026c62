"""Stands in for the connections that Salt's code would open to a master of its own."""

from __future__ import annotations

import posixpath
import stat
from typing import Any

from brine_bridge.scope import current
from brine_clients.real_salt import replace_clients
from salt.exceptions import CommandExecutionError

from .installed import salt

_CHUNK_BYTES = 1 << 20


class MasterChannel:
    """Answers the requests of Salt's file client from Brine's files, and refuses any other."""

    def send(self, load: dict[str, Any], *_args: object, **_kwargs: object) -> Any:
        command, saltenv = load.get("cmd"), load.get("saltenv", "base")
        if command == "_file_envs":
            return current().ask("environments")
        if command == "_master_opts":
            return dict(current().data("opts"))
        if command in ("_file_hash", "_file_find", "_serve_file"):
            return _about_file(command, load["path"].lstrip("|"), saltenv, load.get("loc", 0))
        if command in ("_file_list", "_dir_list", "_file_list_emptydirs", "_symlink_list"):
            return _listing(command, load.get("prefix", "").strip("/"), saltenv)
        raise CommandExecutionError(f"this code needs a Salt master: Brine does not answer its request '{command}'")

    def crypted_transfer_decode_dictentry(self, load: dict[str, Any], **_kwargs: object) -> Any:
        return self.send(load)

    def close(self) -> None:
        pass

    def __enter__(self) -> MasterChannel:
        return self

    def __exit__(self, *_error: object) -> None:
        pass


def _about_file(command: str, path: str, saltenv: str, offset: int) -> object:
    if command == "_serve_file":
        local = current().ask("local_path", path=path, saltenv=saltenv)
        if local is None:
            return {"data": b"", "dest": ""}
        with open(local, "rb") as file:
            file.seek(offset)
            return {"data": file.read(_CHUNK_BYTES), "dest": path}
    entry = current().ask("stat", path=path, saltenv=saltenv)
    if command == "_file_hash":
        return "" if entry is None else {"hsum": entry["hash"], "hash_type": "sha256"}
    if entry is None:
        return {"path": "", "rel": ""}
    return {"path": path, "rel": path, "stat": [stat.S_IFREG | entry["mode"], 0, 0, 1, 0, 0, entry["size"], 0, 0, 0]}


def _listing(command: str, prefix: str, saltenv: str) -> object:
    listing = current().ask("listing", prefix=prefix, saltenv=saltenv)
    if command == "_file_list_emptydirs":
        parents = {posixpath.dirname(path) for paths in listing.values() for path in paths}
        return [path for path in listing["directories"] if path not in parents]
    return listing[{"_file_list": "files", "_dir_list": "directories", "_symlink_list": "symlinks"}[command]]


def file_client(opts: Any, pillar: bool = False, **_kwargs: object) -> Any:
    if pillar and opts.get("file_client") == "local":
        return salt.fileclient.PillarClient(opts)
    return salt.fileclient.RemoteClient(opts)


def _refuse(*_args: object, **_kwargs: object) -> None:
    raise CommandExecutionError("this code opens a connection of its own to a Salt master, and there is none")


def lead_back_to_brine(functions: object) -> None:
    """Salt's code builds these for itself wherever it likes, so the factories are replaced."""
    salt.fileclient.get_file_client = file_client
    salt.channel.client.ReqChannel.factory = staticmethod(lambda *_args, **_kwargs: MasterChannel())
    salt.channel.client.AsyncReqChannel.factory = staticmethod(_refuse)
    replace_clients()
    salt.loader.minion_mods = lambda *_args, **_kwargs: functions
