#!/usr/bin/python3 -IS
"""What workspace code uses to reach the host: a Python module, and the `countersign` command.

Nothing here carries authority. The host checks every request.
"""

import json
import socket
import sys

__all__ = ["ToolError", "input", "propose", "tools"]

USAGE = """Usage: countersign call NAME [JSON]      prints the result of a read tool
       countersign propose NAME [JSON]   proposes a line
       countersign input                 prints this step's input
Give - for JSON to read it from standard input."""


class ToolError(Exception):
    """The tool failed, or the host refused the request."""


def _request(kind: str, name: str, arguments: str, line: "int | None" = None) -> str:
    # A connection for each request, so that threads and forked processes share nothing.
    with socket.socket(socket.AF_UNIX) as host:
        host.connect("\0countersign")
        host.sendall(json.dumps({"kind": kind, "name": name, "input": arguments, "line": line}).encode())
        host.shutdown(socket.SHUT_WR)
        with host.makefile("rb") as stream:
            answer = stream.read().decode()
    if not answer.startswith("+"):
        raise ToolError(answer[1:])
    return answer[1:]


def _script_line() -> "int | None":
    frame = sys._getframe()
    while frame is not None and frame.f_code.co_filename != "/countersign/script.py":
        frame = frame.f_back
    return frame and frame.f_lineno


class _Functions:
    """Any name can be asked for, so that it is the host that refuses, and can say what to do instead."""

    def __init__(self, kind: str) -> None:
        self.__kind = kind

    def __getitem__(self, name: str):
        def use(arguments: "dict | None" = None, /, **keywords: object) -> object:
            if not isinstance(arguments, (dict, type(None))):
                raise TypeError(f"Give {name} its arguments as keywords or as one dict.")
            text = json.dumps({**(arguments or {}), **keywords}, allow_nan=False)
            return json.loads(_request(self.__kind, name, text, _script_line()))

        return use

    def __getattr__(self, name: str):
        if name.startswith("__"):
            raise AttributeError(name)
        return self[name]


tools = _Functions("call")
propose = _Functions("propose")
with open("/countersign/input.json", encoding="utf-8") as _file:
    input = json.load(_file)


def _main(words: "list[str]") -> int:
    if words == ["input"]:
        print(json.dumps(input, ensure_ascii=False))
        return 0
    if len(words) not in (2, 3) or words[0] not in ("call", "propose"):
        print(USAGE, file=sys.stderr)
        return 2
    kind, name, arguments = (*words, "{}")[:3]
    try:
        result = _request(kind, name, sys.stdin.read() if arguments == "-" else arguments)
    except ToolError as error:
        print(f"countersign {kind} {name}: {error}", file=sys.stderr)
        return 1
    if kind == "call":
        print(result)
    return 0


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))
