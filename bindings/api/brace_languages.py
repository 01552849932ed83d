"""Lists the public declarations of Kotlin and Swift sources, without a compiler."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

TOKEN = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|\w+|.', re.DOTALL)
TYPE_HEADER = re.compile(
    r"[^(=]*?\b(?:class|enum|extension|interface|object|protocol|struct)\b(?: class)? ?(\w*)"
)
# A line break does not end a declaration that has only annotations and modifiers so far.
INCOMPLETE_HEADER = re.compile(r"(\s*(@\w+(\([^)]*\))?|public))*\s*")
UNIFFI_RUNTIME = re.compile(
    r"(?i)uniffi|FfiConverter|RustBuffer|ForeignBytes|NoHandle|FromHandle|reachability"
)


@dataclass
class Declaration:
    header: str
    members: list[Declaration] = field(default_factory=list)


def list_kotlin_declarations(source: str) -> list[str]:
    def format_header(header: str, parent_header: str) -> str | None:
        if re.match(r"[^(]*\b(private|internal|protected|import|package)\b", header):
            return None
        is_declaration = re.search(r"\b(class|constructor|fun|interface|object|typealias|val|var)\b", header)
        return header.rstrip(",;") if is_declaration or parent_header.startswith("enum") else None

    source = re.sub(r'@(file:)?Suppress\(".*?"\)|@Structure\.FieldOrder\(.*?\)|`|\bkotlin\.', "", source)
    # Delegation to another constructor is not part of a signature.
    return list_declarations(re.sub(r"\) :\s+this\(", ") = this(", source), format_header)


def list_swift_declarations(source: str) -> list[str]:
    def format_header(header: str, parent_header: str) -> str | None:
        is_public = (
            re.match(r"[^(]*\b(public|open)\b|case |extension ", header) or " protocol " in parent_header
        )
        return header if is_public else None

    source = re.sub(r"(?m)^\s*(#(if|else|endif)\b.*|@_documentation.*)$", "", source)
    return list_declarations(source, format_header)


def list_declarations(source: str, format_header: Callable[[str, str], str | None]) -> list[str]:
    """`format_header` takes a header and its parent's, and returns `None` if it is not public."""

    def visit(declarations: list[Declaration], parent_header: str, owner: str) -> Iterator[str]:
        for declaration in declarations:
            header = format_header(declaration.header, parent_header)
            if header is None or UNIFFI_RUNTIME.search(header):
                continue
            type_match = TYPE_HEADER.match(header)
            name = ".".join(filter(None, [owner, type_match and type_match[1]]))
            if not (header.endswith("companion object") or re.fullmatch(r"extension \w+", header)):
                yield f"{name or '(top level)'}: {header}"
            yield from visit(declaration.members, header, name)

    tokens = (token for token in TOKEN.findall(source) if not token.startswith(("/*", "//")))
    return list(visit(parse_block(tokens), "", ""))


def parse_block(tokens: Iterator[str]) -> list[Declaration]:
    """Consumes `tokens` through the closing brace. Skips function bodies and initializer expressions."""
    declarations: list[Declaration] = []
    header, depth, is_in_initializer = "", 0, False

    def end_header() -> None:
        nonlocal header, is_in_initializer
        if text := re.sub(r"(?<=\() | (?=[,)])", "", " ".join(header.split())):
            declarations.append(Declaration(text))
        header, is_in_initializer = "", False

    for token in tokens:
        depth += (token == "(") - (token == ")")
        if depth == 0 and token == "}":
            break
        if depth == 0 and token == "{":
            is_expression = is_in_initializer
            end_header()
            if not is_expression and TYPE_HEADER.match(declarations[-1].header):
                declarations[-1].members = parse_block(tokens)
            else:
                skip_block(tokens)
        elif depth == 0 and token == "\n" and not INCOMPLETE_HEADER.fullmatch(header):
            end_header()
        elif depth == 0 and token == "=" and not re.search(r"\btypealias\b|func [^(]*$", header):
            is_in_initializer = True
        elif not is_in_initializer:
            header += token
    end_header()
    return declarations


def skip_block(tokens: Iterator[str]) -> None:
    for token in tokens:
        if token == "}":
            return
        if token == "{":
            skip_block(tokens)
