"""Turns a program in each language into the command that builds and starts it inside bubblewrap."""

import json
import re
import shutil
from pathlib import Path

from manyways.sandbox import guest
from manyways.sandbox.bubblewrap import confinement
from manyways.sandbox.bubblewrap.process import SandboxJob
from manyways.sandbox.python_source import PythonProgram, prepare
from manyways.sandbox.result import Language

PROBES: dict[Language, tuple[str, str]] = {
    "python": ("print(6 * 7)", "42"),
    "javascript": ("console.log(6 * 7)", "42"),
    "r": ("cat(6 * 7)", "42"),
    "cpp": ('#include <cstdio>\nint main() { std::printf("%d", 6 * 7); }', "42"),
    "java": ("System.out.println(6 * 7);", "42"),
    "smt": ("(check-sat)", "sat"),
}
"""A program in each language, and what it prints."""

_TOOLS: dict[Language, str] = {"javascript": "node", "r": "Rscript", "cpp": "g++", "java": "javac"}

_NODE = r"""
const source = require("fs").readFileSync("/job/main.js", "utf8");
const evaluate = require("vm").runInThisContext;
const write = process.stdout.write.bind(process.stdout);
let printed = false;
process.stdout.write = (...chunk) => ((printed = true), write(...chunk));
Object.assign(globalThis, { require, module, exports });
const last = evaluate(source);
process.once("beforeExit", () => {
  const declared = [...source.matchAll(/^(?:const|let|var) (\w+)/gm)].map((match) => match[1]);
  const names = ["ans", "answer", "finalAnswer", "result", "solution", "solve", "main"];
  names.push(...declared.slice(-1));
  const results = [() => last, ...names.map((name) => () => {
    const value = evaluate(`typeof ${name} === "undefined" ? undefined : ${name}`);
    return typeof value === "function" ? value() : value;
  })];
  for (const result of results) {
    const value = printed ? undefined : result();
    if (value == null || typeof value === "function" || printed) continue;
    console.log(typeof value === "object" ? JSON.stringify(value) : String(value));
  }
});
"""

_R = r"""
options(digits = 15, scipen = 100, width = 10000)
quit <- q <- function(...) invokeRestart("finish")  # else the captured output would be lost
local({
  run <- function() source("/job/main.R", print.eval = TRUE)$value
  shown <- capture.output(last <- withRestarts(run(), finish = function() NULL))
  if (!any(nzchar(shown))) {
    usual <- c("ans", "answer", "final_answer", "result", "solution", "solve", "main")
    usual <- intersect(usual, ls(globalenv()))
    value <- if (length(usual)) get(usual[1], globalenv()) else last
    if (is.function(value)) value <- value()
    if (!is.null(value)) shown <- capture.output(print(value))
  }
  numbered <- grepl("^ *\\[[0-9]+\\] ", shown)
  shown[numbered] <- gsub('^ *\\[[0-9]+\\] |"', "", shown[numbered])
  writeLines(shown)
})
"""

_SMT = """
import z3
context = z3.Context()
try:
    print(z3.Z3_eval_smtlib2_string(context.ref(), script))
except z3.Z3Exception as error:
    # Z3 skips a faulty command and goes on, and a verdict without that assertion would mislead.
    # Only asking for a model or a core where there is none is harmless.
    lines = error.value.decode().splitlines()
    lines = [line for line in lines if " is not available" not in line]
    if faults := [line for line in lines if line.startswith("(error")]:
        raise SystemExit(faults[0])
    print("\\n".join(lines))
"""

# Headers that models forget, and the names that call for them. Each one slows the build.
_CPP_HEADERS = {
    "algorithm": "sort|reverse|count|count_if|find|min_element|max_element|next_permutation",
    "climits": "INT_MAX|INT_MIN|LLONG_MAX",
    "cmath": "abs|fabs|pow|sqrt|floor|ceil|round|log|exp|fmod|M_PI",
    "iomanip": "setprecision|setw|setfill",
    "map": "map",
    "numeric": "accumulate|gcd|lcm|iota",
    "set": "set",
    "vector": "vector",
}
# Streams keep six digits by default, which would print 1234567.0 as 1.23457e+06.
_CPP_PRECISION = "static const auto manyways_precision = std::cout.precision(15);\n"
_JAVA_IMPORTS = "import java.math.*; import java.time.*; import java.time.format.*; import java.util.*;\n"
_JVM = ("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:ActiveProcessorCount=1")


def why_absent(language: Language) -> str | None:
    if language in _TOOLS and shutil.which(_TOOLS[language]) is None:
        return f"Running {language} needs `{_TOOLS[language]}`. Install it and put it on the PATH."
    return None


def job(code: str, language: Language) -> SandboxJob:
    if language == "python":
        return python_job(prepare(code))
    if language == "smt":
        return python_job(PythonProgram(f"script = {code!r}\n{_SMT}"))
    tool = Path(shutil.which(_TOOLS[language]) or _TOOLS[language]).resolve()
    return {"javascript": _javascript, "r": _r, "cpp": _cpp, "java": _java}[language](code, tool)


def python_job(program: PythonProgram) -> SandboxJob:
    packages = confinement.packages()
    request = {
        "source": program.source,
        "results": program.results,
        "path": sorted({str(package.parent) for package in packages}),
    }
    driver = guest.script("run_python").read_text(encoding="utf-8")
    files = {"driver.py": driver, "request.json": json.dumps(request)}
    return SandboxJob(
        (str(confinement.PYTHON), "-S", "-B", "/job/driver.py", "/job/request.json"), files, packages
    )


def _javascript(code: str, node: Path) -> SandboxJob:
    return SandboxJob(
        (str(node), "/job/driver.js"), {"driver.js": _NODE, "main.js": code}, confinement.tool_paths(node)
    )


def _r(code: str, rscript: Path) -> SandboxJob:
    files = {"driver.R": _R, "main.R": code}
    return SandboxJob((str(rscript), "--vanilla", "/job/driver.R"), files, confinement.tool_paths(rscript))


def _cpp(code: str, compiler: Path) -> SandboxJob:
    needed = [header for header, names in _CPP_HEADERS.items() if re.search(rf"\b(?:{names})\b", code)]
    headers = "".join(f"#include <{header}>\n" for header in ("cstdio", "iostream", *needed))
    files = {"prelude.h": headers + _CPP_PRECISION, "main.cpp": code}
    build = (
        str(compiler),
        "-std=gnu++17",
        "-w",
        "-include",
        "/job/prelude.h",
        "/job/main.cpp",
        "-o",
        "/tmp/main",
    )
    return SandboxJob(("/tmp/main",), files, confinement.tool_paths(compiler), build)


def _java(code: str, compiler: Path) -> SandboxJob:
    code = re.sub(r"(?m)^[ \t]*package [\w.]+;", "", code)
    imports = "".join(re.findall(r"(?m)^[ \t]*import [\w.* ]+;", code))
    code = re.sub(r"(?m)^[ \t]*import [\w.* ]+;", "", code)
    if not re.search(r"\bclass\s+\w", code):
        if not re.search(r"\bvoid\s+main\b", code):
            code = f"public static void main(String[] args) throws Exception {{\n{code}\n}}"
        code = f"class Main {{\n{code}\n}}"
    # A public class must be named like its file.
    code = re.sub(r"\bpublic\s+(?=(?:final\s+)?class\b)", "", code)
    source = f"{_JAVA_IMPORTS}{imports}\n{code}"
    java = compiler.with_name("java")
    build = (str(compiler), *(f"-J{option}" for option in _JVM), "-d", "/tmp", "/job/Program.java")
    command = (str(java), *_JVM, "-cp", "/tmp", _main_class(code))
    return SandboxJob(command, {"Program.java": source}, (java, *confinement.tool_paths(compiler)), build)


def _main_class(code: str) -> str:
    """Find the last outer class that is declared before `main`."""
    code = re.sub(r'(?s)//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"|\'.\'', "", code)
    name, depth = "Main", 0
    for token in re.finditer(r"[{}]|\bclass\s+(\w+)|\bvoid\s+(main)\b", code):
        if token[2]:
            break
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if token[1] and depth == 0:
            name = token[1]
    return name
