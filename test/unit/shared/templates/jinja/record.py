"""Writes Jinja2's answer under each template in cases/*.txt. Run it with a Python that has Jinja2 3.1.

Only adding or changing a case needs this: the tests read the recorded answers. cases.ts describes the format.
"""

import json
import re
from pathlib import Path

from jinja2 import DictLoader, StrictUndefined, Undefined
from jinja2.sandbox import SandboxedEnvironment

CASE = re.compile(r"(?:^@ ([^\n]*)\n)?^(?!## |\n)(.*?)\n=>[^\n]*", re.MULTILINE | re.DOTALL)


def answer(options: str, body: str) -> str:
    main, *others = re.split(r"\n--- (\S+)\n", body.replace("␍", "\r").replace("␣", " "))
    settings = json.loads(options)
    environment = SandboxedEnvironment(
        loader=DictLoader(dict(zip(others[::2], others[1::2]))),
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        undefined=Undefined if settings.pop("lenient", False) else StrictUndefined,
        **settings,
    )
    environment.globals.update(host=lambda value: value, set=set, site="global")
    try:
        return json.dumps(environment.from_string(main).render(), ensure_ascii=False)
    except Exception as error:
        return f"{type(error).__name__}: {str(error).splitlines()[0]}"


def record(case: "re.Match[str]") -> str:
    return case[0][: case[0].rindex("\n=>")] + "\n=> " + answer(case[1] or "{}", case[2])


for path in sorted((Path(__file__).parent / "cases").glob("*.txt")):
    path.write_text(CASE.sub(record, path.read_text(encoding="utf-8")), encoding="utf-8")
