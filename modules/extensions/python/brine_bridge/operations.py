"""What Brine can ask for. Each function takes a source of modules and the details of a request."""

from __future__ import annotations

import dis
import inspect
from collections.abc import Iterator, Mapping
from types import CodeType
from typing import Any, Callable, cast

from salt.exceptions import CommandExecutionError

from . import failures, imports
from .loader import Function, Loader, ModuleSource
from .scope import current
from .states import run_state


def describe(loader: ModuleSource, kind: str, module: str) -> object:
    loader.start_describing(kind, module)
    functions = [
        {"name": name, "doc": inspect.getdoc(function) or "", "params": _parameters(function)}
        for name, function in loader.functions(kind, module).items()
    ]
    return {"functions": functions, "refusal": loader.refusal(kind, module)}


def _parameters(function: Function) -> list[dict[str, str]]:
    def kind(parameter: inspect.Parameter) -> str:
        if parameter.kind is parameter.VAR_POSITIONAL:
            return "rest"
        if parameter.kind is parameter.VAR_KEYWORD:
            return "keywords"
        return "required" if parameter.default is parameter.empty else "optional"

    parameters = inspect.signature(function).parameters.values()
    read = [each for each in parameters if each.kind is not each.VAR_KEYWORD or _may_read(function, each.name)]
    return [{"name": each.name, "kind": kind(each)} for each in read]


def _may_read(function: Function, variable: str) -> bool:
    """Many functions take `**kwargs` only to swallow Salt's own keywords, and would swallow `test=True` with them."""
    if not inspect.isfunction(function) or hasattr(function, "__wrapped__"):
        return True
    code = function.__code__
    if variable in code.co_cellvars or {"locals", "vars", "eval", "exec", "inspect"}.intersection(code.co_names):
        return True
    # Since Python 3.13, one instruction may name two variables.
    named = (each.argval for each in dis.get_instructions(code) if each.opcode in dis.haslocal)
    return any(variable in (names if isinstance(names, tuple) else (names,)) for names in named)


def call(
    loader: ModuleSource,
    kind: str,
    name: str,
    args: list[object],
    kwargs: dict[str, object],
    job: dict[str, object] | None = None,
) -> object:
    context = cast("dict[str, object]", loader.globals_for(kind)["__context__"])
    context.pop("retcode", None)
    _forget_host_facts(context)
    function = loader.require_function(kind, name)
    if kwargs.get("test") and not _knows_test(function):
        raise CommandExecutionError(f"{name} has no dry run, so it takes no 'test'")
    if kind == "engines":
        current().owns_threads = True
    if kind == "runners" and inspect.isfunction(function):
        jid = current().data("jid")
        function.__globals__.update(__jid__=jid, __tag__=f"salt/run/{jid}", __user__=current().ask("user"))
    value = function(*args, **{**kwargs, **(job or {})})
    return {"value": value, "retcode": context.pop("retcode", 0)}


def _forget_host_facts(context: dict[str, object]) -> None:
    """Salt keeps lists of packages and services here, and does not learn of what Brine changes between its calls."""
    for key in list(context):
        if str(key).startswith(("pkg.list_pkgs", "pkg._avail", "systemd._systemctl_status")):
            context.pop(key, None)


def _knows_test(function: Function) -> bool:
    """Whether it, or a function that it refers to, names `test` or calls a `state` function, which would obey it."""
    unread: list[object] = [function]
    seen: set[int] = set()
    while unread:
        each = unread.pop()
        if id(each) in seen or not callable(each):
            continue
        seen.add(id(each))
        unread.append(getattr(each, "__wrapped__", None))
        if not inspect.isfunction(each):
            continue
        unread.extend(each.__globals__.get(name) for name in _names_in(each))
        for code in _code_of(each):
            texts = [constant for constant in code.co_consts if isinstance(constant, str)]
            if {"test", "test_mode"}.intersection([*texts, *code.co_varnames, *code.co_names]):
                return True
            if any(text.startswith("state.") for text in texts):
                return True
    return "test" in inspect.signature(function).parameters


def state(loader: ModuleSource, name: str) -> object:
    module = name.partition(".")[0]

    def initialise(low: dict[str, Any]) -> None:
        mod_init = loader.find("states", f"{module}.mod_init")
        if mod_init is not None and module not in loader.initialised and mod_init(low):
            loader.initialised.add(module)

    state_globals = loader.globals_for("states")
    _forget_host_facts(cast("dict[str, object]", state_globals["__context__"]))
    outcome = run_state(name, loader.require_function("states", name), state_globals, initialise)
    return {**outcome, "ran_in": loader.title}


def check(loader: Loader, kind: str, file: str) -> None:
    loader.require(kind, file)


def missing_imports(loader: Loader, files: list[str], source: str) -> object:
    loader.find_utilities()
    return imports.missing_imports(loader.folder, files, source)


def importable(_loader: Loader, packages: list[str]) -> object:
    return [package for package in packages if imports.is_importable(package)]


def grains(loader: Loader, file: str) -> object:
    """Salt calls every public function, so files have helpers among them, whose results and failures do not count."""
    functions = loader.require("grains", file).functions
    helpers = {name for own, function in functions.items() for name in _names_in(function) if name != own}
    found: dict[object, object] = {}
    for name, function in functions.items():
        offered = {"grains": {**current().data("grains"), **found}, "proxy": None}
        wanted = inspect.signature(function).parameters
        arguments = {key: value for key, value in offered.items() if key in wanted}
        try:
            inspect.signature(function).bind(**arguments)
        except TypeError:
            continue
        try:
            result = function(**arguments)
        except Exception:
            if name in helpers:
                continue
            raise
        if isinstance(result, Mapping):
            found.update(result)
        elif result and name not in helpers:
            raise CommandExecutionError(f"{name}() must return a dict of grains (got {type(result).__name__})")
    return found


def _names_in(function: Function) -> set[str]:
    """The globals that a function, or a comprehension or function within it, refers to."""
    instructions = (each for code in _code_of(inspect.unwrap(function)) for each in dis.get_instructions(code))
    return {each.argval for each in instructions if each.opname == "LOAD_GLOBAL"}


def _code_of(function: Function) -> Iterator[CodeType]:
    """Its own code, and that of each comprehension or function within it."""
    unread = [getattr(function, "__code__", None)]
    while unread:
        code = unread.pop()
        if inspect.iscode(code):
            yield code
            unread.extend(code.co_consts)


def ext_pillar(loader: ModuleSource, module: str, minion: str, pillar: object, config: object) -> object:
    function = loader.require_function("pillar", f"{module}.ext_pillar")
    if isinstance(config, dict):
        return function(minion, pillar, **config)
    return function(minion, pillar, *(config if isinstance(config, list) else [config]))


def render(loader: Loader, file: str, source: str, variables: dict[str, object]) -> object:
    names = {**loader.globals_for("modules"), "__name__": "salt.rendered", "__file__": file}
    names.update(salt=names["__salt__"], __env__=variables.get("saltenv", current().saltenv))
    names["__sls__"] = variables.get("sls", "")
    for name in ("grains", "pillar", "opts"):
        names[name] = names[f"__{name}__"] = current().data(name)
    failures.rendered_sources[file] = source
    loader.find_utilities()
    # Salt sets the variables after the file has run, so `import salt.utils` at its top does not hide `salt[...]`.
    names.update(variables)
    module = dict(names)
    exec(compile(source.lstrip("\ufeff"), file, "exec", dont_inherit=True), module)
    module.update(names)
    run = module.get("run")
    if not callable(run):
        raise CommandExecutionError(f"{file} is rendered as Python, but defines no run()")
    return run()


OPERATIONS: dict[str, Callable[..., Any]] = {
    operation.__name__: operation
    for operation in (describe, call, state, check, missing_imports, importable, grains, ext_pillar, render)
}
