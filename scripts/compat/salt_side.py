"""Asks a real Salt about one tree. Runs in the sandbox; answers.ts describes what it writes."""

from __future__ import annotations

import hashlib
import json
import logging
import marshal
import multiprocessing
import os
import runpy
import signal
import sys
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any, Callable, TypeVar, cast

import jinja2

import salt.config
import salt.loader
import salt.state
import salt.utils.args
import salt.utils.extmods
import salt.utils.files
import salt.utils.url
import salt.version

HERE = os.path.dirname(os.path.abspath(__file__))
WIRE = runpy.run_path(f"{HERE}/../../modules/extensions/python/brine_bridge/wire.py")
WHOLE_TOP_FILE = "(top file)"
SECONDS_FOR_ONE_SLS = 600
MINIONS_FOR_ONE_SLS = 3

T = TypeVar("T")


def main(work: str, scope: str) -> None:
    logging.disable(logging.CRITICAL)
    remember_compiled_templates(f"{work}/compiled")
    folders = sorted(os.listdir(f"{work}/etc"), key=int)
    minions = [MinionProcess(f"{work}/etc/{folder}") for folder in folders]
    usable = [minion for minion in minions if minion.has_pillar]
    if scope == "once-each":
        ask_once_each(usable)
    else:
        for minion in usable:
            names = [WHOLE_TOP_FILE, *minion.call(Minion.assigned)] if scope == "top" else minion.call(Minion.own)
            for name in names:
                minion.call(Minion.ask, name)
    found = {"version": salt.version.__version__, "minions": [each.call(Minion.all_answers) for each in minions]}
    with open(f"{work}/salt.answers", "wb") as answers:
        answers.write(WIRE["encode_line"](found))


def remember_compiled_templates(folder: str) -> None:
    """Salt compiles map.jinja again for each import, which is most of its time. This changes no output."""
    os.mkdir(folder)
    compile_anew = jinja2.Environment.compile

    def compile_once(environment: Any, source: Any, *args: Any, **kwargs: Any) -> Any:
        options = {key: value for key, value in vars(environment).items() if isinstance(value, (str, bool, type))}
        path = f"{folder}/{hashlib.sha256(repr((source, args, kwargs, options)).encode()).hexdigest()}"
        if not os.path.exists(path):
            code = marshal.dumps(compile_anew(environment, source, *args, **kwargs))
            with open(path, "wb") as output:
                output.write(code)
        with open(path, "rb") as compiled:
            return marshal.load(compiled)

    jinja2.Environment.compile = compile_once


class Minion:
    """Lives in a process of its own, since Salt's loaders in one process share their grains and pillar."""

    def __init__(self, settings: str) -> None:
        opts = salt.config.minion_config(f"{settings}/minion")
        os.makedirs(opts["cachedir"], exist_ok=True)
        for kind in ("modules", "states", "grains", "utils", "pillar"):
            salt.utils.extmods.sync(opts, kind)
        for kind in ("modules", "runners"):
            salt.utils.extmods.sync(salt.config.master_config(f"{settings}/master"), kind)
        opts["grains"] = salt.loader.grains(opts)
        self.highstate = salt.state.HighState(opts)
        pillar = self.highstate.state.opts["pillar"]
        self.has_pillar = "_errors" not in pillar
        self.answers: dict[str, Any] = {
            "id": opts["id"],
            "grains": snapshot(opts["grains"]),
            "pillar": {"value": snapshot(pillar)} if self.has_pillar else {"error": str(pillar["_errors"])},
            "units": [],
        }
        self.files_seen: set[str] = set()
        # Loaded before the forks, or each would search for them again.
        len(self.highstate.state.functions)
        self.highstate.state.states["file.managed"]

    def all_answers(self) -> dict[str, Any]:
        return self.answers

    def assigned(self) -> list[str]:
        return list(self.highstate.top_matches(self.highstate.get_top()).get("base", []))

    def own(self) -> list[str]:
        """Every SLS of the tree itself, and none of those that it only draws on."""
        paths = {
            os.path.relpath(f"{folder}/{file}", "/srv/salt")
            for folder, _, files in os.walk("/srv/salt", followlinks=True)
            for file in files
        }
        names = set(self.highstate.avail["base"]) - {"top"}
        return sorted(name for name in names if {name.replace(".", "/") + end for end in (".sls", "/init.sls")} & paths)

    def ask(self, name: str) -> bool:
        """Records the answer for one unit, and tells whether it rendered."""
        unit = {"name": name, "files": [], **in_child(ask_about_unit, self.highstate, name, self.files_seen)}
        self.answers["units"].append(unit)
        self.files_seen.update(identity(file["chunk"]) for file in unit["files"])
        return "value" in unit["low"]


class MinionProcess:
    def __init__(self, settings: str) -> None:
        self._pipe, far_end = multiprocessing.Pipe()
        multiprocessing.get_context("fork").Process(target=self._serve, args=(settings, far_end), daemon=True).start()
        far_end.close()
        self.has_pillar: bool = self._pipe.recv()

    @staticmethod
    def _serve(settings: str, pipe: Connection) -> None:
        minion = Minion(settings)
        pipe.send(minion.has_pillar)
        while True:
            method, args = pipe.recv()
            pipe.send(method(minion, *args))

    def call(self, method: Callable[..., T], *args: object) -> T:
        self._pipe.send((method, args))
        return cast("T", self._pipe.recv())


def ask_once_each(minions: list[MinionProcess]) -> None:
    """Each SLS is given to one minion after another until it renders, first to those whose top file names it."""
    assigned = {minion: minion.call(Minion.assigned) for minion in minions}
    for minion in minions:
        if assigned[minion]:
            minion.call(Minion.ask, WHOLE_TOP_FILE)
    for name in minions[0].call(Minion.own) if minions else []:
        named = [minion for minion in minions if name in assigned[minion]]
        akin = [minion for minion in minions if any(family(each) == family(name) for each in assigned[minion])]
        for minion in list(dict.fromkeys([*named, *akin, *minions]))[:MINIONS_FOR_ONE_SLS]:
            if minion.call(Minion.ask, name):
                break


def family(sls: str) -> str:
    return sls.partition(".")[0]


def in_child(work: Callable[..., dict[str, Any]], *args: object) -> dict[str, Any]:
    """Templates change pillar and grains in place, so each SLS gets its own copy of the process."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        signal.alarm(SECONDS_FOR_ONE_SLS)
        with open(writer, "wb") as output:
            try:
                output.write(WIRE["encode_line"](work(*args)))
            except Exception as error:
                output.write(WIRE["encode_line"]({"low": {"error": repr(error)}}))
        os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        line = pipe.readline()
    os.waitpid(child, 0)
    return dict(decode(json.loads(line))) if line else {"low": {"error": "Salt crashed or did not finish"}}


def decode(tagged: Any) -> Any:
    """Unlike the bridge's own decoder, this keeps an OrderedDict, which Salt's `yaml` filter does not sort."""
    if isinstance(tagged, list) and tagged[0] in ("dict", "ordered"):
        pairs = [(decode(key), decode(item)) for key, item in tagged[1:]]
        return dict(pairs) if tagged[0] == "dict" else WIRE["OrderedDict"](pairs)
    if isinstance(tagged, list) and tagged[0] in ("list", "tuple"):
        return {"list": list, "tuple": tuple}[tagged[0]](map(decode, tagged[1:]))
    return WIRE["decode_line"](json.dumps(tagged).encode())


def ask_about_unit(highstate: Any, name: str, seen: set[str]) -> dict[str, Any]:
    if name != WHOLE_TOP_FILE:
        highstate.get_top = lambda **_: {}
        highstate.top_matches = lambda _: {"base": [name]}
    highstate.push_active()
    chunks = highstate.compile_low_chunks()
    if any(isinstance(chunk, str) for chunk in chunks):
        return {"low": {"error": "\n".join(map(str, chunks))}}
    # A snapshot, since rendering a file changes the `defaults` of its chunk.
    chunks = snapshot(chunks)
    templated = {identity(each): each for chunk in chunks for each in templated_files(highstate.state, chunk)}
    files = [
        {"chunk": chunk, "text": render(highstate.state, snapshot(chunk))}
        for key, chunk in templated.items()
        if key not in seen
    ]
    return {"low": {"value": chunks}, "files": files}


def snapshot(value: object) -> Any:
    return decode(json.loads(WIRE["encode_line"](value)))


def identity(chunk: dict[str, Any]) -> str:
    return repr({key: value for key, value in chunk.items() if key not in salt.state.STATE_INTERNAL_KEYWORDS})


def templated_files(state: Any, chunk: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A `file.managed` chunk for each file that this chunk renders from the tree."""
    if chunk["state"] != "file" or not chunk.get("template"):
        return
    if chunk["fun"] == "managed" and (chunk.get("source") or isinstance(chunk.get("contents"), str)):
        yield chunk
    if chunk["fun"] == "recurse" and isinstance(chunk.get("source"), str):
        folder = salt.utils.url.parse(chunk["source"])[0].rstrip("/") + "/"
        shared = {key: value for key, value in chunk.items() if key not in ("mode", "makedirs")}
        for path in state.functions["cp.list_master"]("base", folder):
            if path.startswith(folder):
                name = os.path.join(chunk["name"], path[len(folder) :])
                source = salt.utils.url.create(path, saltenv="base")
                yield {**shared, "fun": "managed", "name": name, "source": source, "mode": chunk.get("file_mode")}


def render(state: Any, chunk: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"value": managed_text(state, chunk)}
    except Exception as error:
        return {"error": str(error)}


def managed_text(state: Any, chunk: dict[str, Any]) -> Any:
    """Makes the calls that `file.managed` makes, with the arguments that it gives them."""
    template, context, defaults = chunk["template"], chunk.get("context") or {}, chunk.get("defaults")
    if not chunk.get("source"):
        contents = "".join(f"{line}\n" for line in chunk["contents"].splitlines())
        if not chunk.get("contents_newline", True):
            contents = contents.rstrip("\n")
        text = state.functions["file.apply_template_on_contents"](contents, template, context, defaults, "base")
        if not isinstance(text, str):
            raise ValueError(text)
        return text.encode()
    call = salt.utils.args.format_call(
        state.states["file.managed"], chunk, expected_extra_kws=salt.state.STATE_INTERNAL_KEYWORDS
    )
    declared = salt.utils.args.get_function_argspec(state.states["file.managed"]).args
    extra = {key: value for key, value in call["kwargs"].items() if key not in declared}
    source, _ = state.functions["file.source_list"](chunk["source"], "", "base")
    owner = (chunk.get("user"), chunk.get("group"), salt.utils.files.normalize_mode(chunk.get("mode")))
    path, _, problem = state.functions["file.get_managed"](
        chunk["name"], template, source, "", None, *owner, chunk.get("attrs"), "base", context, defaults, True, **extra
    )
    if problem:
        raise ValueError(problem)
    with open(path, "rb") as rendered:
        return rendered.read()


main(*sys.argv[1:])
