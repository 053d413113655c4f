"""Describes a streamparse topology in Flux's terms, as one line of JSON.

The arguments are the topology's file and, optionally, the name of an environment. A place is a
line, a column and a width.
"""

from __future__ import annotations

import ast
import importlib.util
import json
import linecache
import os
import sys
import sysconfig
import traceback
import warnings
from typing import Any

Json = dict[str, Any]
Place = tuple[int, int, int]

# streamparse imports an SSH client, which warns of old ciphers in every process.
NOISY_MODULES = ["paramiko.pkey", "paramiko.transport"]


class Refusal(Exception):
    """Why the project cannot be described."""

    def __init__(self, message: str, file: str | None = None, place: Place | None = None) -> None:
        super().__init__(message)
        self.remark = {"message": message, "file": file, "place": place}


def find_config(topology_file: str) -> str | None:
    """The config.json beside the topology's folder, or in it."""
    folder = os.path.dirname(topology_file)
    paths = [os.path.join(place, "config.json") for place in (os.path.dirname(folder), folder)]
    return next((path for path in paths if os.path.isfile(path)), None)


def read_config(path: str) -> Json:
    try:
        with open(path, "rb") as file:
            config = json.load(file)
    except json.JSONDecodeError as error:
        place = (error.lineno, error.colno, 1)
        raise Refusal(f"this is not valid JSON: {error.msg}", path, place) from None
    except (OSError, UnicodeError) as error:
        raise Refusal(f"cannot read {path}: {error}") from None
    if not isinstance(config, dict):
        raise Refusal("expected a JSON object", path, (1, 1, 1))
    return config


def choose_environment(config: Json, wanted: str | None) -> tuple[str | None, Json]:
    environments = config.get("envs") or {}
    names = ", ".join(environments) or "none"
    if wanted is None and len(environments) > 1:
        raise Refusal(f"config.json has several environments ({names}); pass --environment NAME")
    if wanted is not None and wanted not in environments:
        raise Refusal(f'config.json has no environment "{wanted}"; it has {names}')
    name = wanted or next(iter(environments), None)
    return name, environments.get(name, {})


def import_topology(path: str, name: str) -> Any:
    from streamparse.dsl.topology import Topology, TopologyType

    folder = os.path.dirname(path)
    sys.path += [os.path.join(os.path.dirname(folder), "src"), folder]
    # Not under its own name, which is often that of a package in src.
    spec = importlib.util.spec_from_file_location(f"topology_{name}", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    found = [c for c in vars(module).values() if isinstance(c, TopologyType) and c is not Topology]
    if not found:
        message = "there is no subclass of streamparse.Topology in this file"
        raise Refusal(message, None, (1, 1, 1))
    return next((own for own in found if own.__module__ == spec.name), found[0])


def assignments(path: str, class_name: str) -> dict[str, Place]:
    """Where each attribute of the class is assigned."""
    with open(path, "rb") as file:
        tree = ast.parse(file.read())
    return {
        target.id: (target.lineno, target.col_offset + 1, len(target.id))
        for node in ast.walk(tree)
        if isinstance(node, ast.ClassDef) and node.name == class_name
        for statement in node.body
        if isinstance(statement, ast.Assign)
        for target in statement.targets
        if isinstance(target, ast.Name)
    }


def runner() -> list[str]:
    """The streamparse_run of this interpreter, which need not be on the PATH."""
    script = os.path.join(sysconfig.get_path("scripts"), "streamparse_run")
    return (
        [sys.executable, script]
        if os.path.isfile(script)
        else [sys.executable, "-m", "streamparse.run"]
    )


def graph(topology: Any, name: str, environment: str | None, places: dict[str, Place]) -> Json:
    attributes = {id(spec): attribute for attribute, spec in vars(topology).items()}
    place_of = {spec.name: places.get(attributes.get(id(spec), "")) for spec in topology.specs}
    for spec in topology.specs:
        if spec.component_object.serialized_java is not None:
            message = f'"{spec.name}" is a Java object, and Squall runs no Java; write it in Python'
            raise Refusal(message, None, place_of[spec.name])
        if isinstance(spec.par, dict):
            if environment not in spec.par:
                message = (
                    f'the par of "{spec.name}" has no entry for the environment "{environment}"'
                )
                raise Refusal(message, None, place_of[spec.name])
            spec.par = spec.par[environment]

    flux: Json = topology.to_flux_dict(name)
    specs = {spec.name: spec for spec in topology.specs}
    filters = [
        os.environ.get("PYTHONWARNINGS"),
        *(f"ignore:::{module}" for module in NOISY_MODULES),
    ]
    for component in flux.get("spouts", []) + flux.get("bolts", []):
        component["x-place"] = place_of[component["id"]]
        if specs[component["id"]].component_object.shell is None:
            continue
        arguments = component["constructorArgs"]
        if not specs[component["id"]].outputs:
            del arguments[1:]  # A field that streamparse invents for Flux.
        if arguments[0][0] == "streamparse_run":
            arguments[0][:1] = runner()
            quiet = {"PYTHONWARNINGS": ",".join(filter(None, filters))}
            component.setdefault("configMethods", []).append({"name": "setEnv", "args": [quiet]})
    for stream in flux.get("streams", []):
        stream["x-place"] = place_of[stream["to"]]
    return flux


def options(topology: Any, name: str, environment: Json, remarks: list[Json]) -> Json:
    from streamparse.cli.common import resolve_options

    # The virtualenv that config.json speaks of is on the servers.
    local = {**environment, "use_virtualenv": False}
    resolved: Json = resolve_options({}, local, topology, name, local_only=True)
    logs = resolved.get("pystorm.log.path")
    if logs and not os.access(os.path.join("src", logs), os.W_OK):
        message = f"cannot write in the log path {logs}, so logs go to standard error"
        remarks.append({"message": message})
        del resolved["pystorm.log.path"]
    return resolved


def describe(path: str, wanted_environment: str | None, description: Json) -> None:
    name = os.path.splitext(os.path.basename(path))[0].replace(".", "-")
    config_file = description["config_file"] = find_config(path)
    config = read_config(config_file) if config_file else {}
    environment_name, environment = choose_environment(config, wanted_environment)
    remarks = description["warnings"] = []
    serializer = environment.get("serializer", config.get("serializer"))
    if serializer not in (None, "json"):
        remarks.append(
            {"message": f"components will speak JSON, not {serializer} as config.json asks"}
        )

    os.chdir(os.path.dirname(os.path.dirname(path)))
    topology = import_topology(path, name)
    places = assignments(path, topology.__name__)
    flux = graph(topology, name, environment_name, places)
    flux["config"] = {
        **options(topology, name, environment, remarks),
        "x-place": places.get("config"),
    }
    try:
        json.dumps(flux, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise Refusal(
            f"the config cannot be sent as JSON: {error}", None, places.get("config")
        ) from None
    description["flux"] = flux


def blame(error: BaseException, path: str) -> Refusal:
    """Points at the project's own last line before the exception."""
    project = os.path.dirname(os.path.dirname(path))
    frames = [(f.filename, f.lineno or 1, 0) for f in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno or 1, error.offset or 0))
    own = [f for f in frames if f[0].startswith(project + os.sep) and "site-packages" not in f[0]]
    message = (
        "loading the topology raised "
        + traceback.format_exception_only(type(error), error)[-1].strip()
    )
    if isinstance(error, ModuleNotFoundError):
        message += f"; the interpreter is {sys.executable}"
    if not own:
        return Refusal(message)
    file, line, column = own[-1]
    text = linecache.getline(file, line).rstrip()
    place = (
        (line, column, 1)
        if column
        else (line, len(text) - len(text.lstrip()) + 1, len(text.lstrip()))
    )
    return Refusal(message, None if file == path else file, place)


def main() -> None:
    # Whatever the project prints must not mix with the answer.
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.path[:] = [folder for folder in sys.path if folder]
    for module in NOISY_MODULES:
        warnings.filterwarnings("ignore", module=module)

    folder, file = os.path.split(sys.argv[1])
    path = os.path.join(os.path.realpath(folder), file)
    description: Json = {"missing": importlib.util.find_spec("streamparse") is None}
    try:
        if not description["missing"]:
            describe(path, sys.argv[2] if len(sys.argv) > 2 else None, description)
    except Refusal as refusal:
        description["error"] = refusal.remark
    except (Exception, SystemExit) as error:  # noqa: BLE001 - a project can raise anything
        description["error"] = blame(error, path).remark
    sys.stdout.flush()
    print("\n" + json.dumps(description), file=answer, flush=True)


main()
