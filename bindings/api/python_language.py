"""Lists the public declarations of the generated Python module."""

import ast


def list_python_declarations(source: str) -> list[str]:
    """Covers the names in `__all__`, and the classes of their enum variants."""
    statements = ast.parse(source).body
    [public_names] = [
        set(ast.literal_eval(statement.value))
        for statement in statements
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == "__all__"
    ]
    lines = []
    for statement in statements:
        match statement:
            case ast.FunctionDef(name=name) if name in public_names:
                lines.append(f"{name}: {format_signature(statement)}")
            case ast.ClassDef(name=name):
                bases = [ast.unparse(base) for base in statement.bases]
                if public_names & {name, *bases}:
                    lines.append(f"{name}: class({', '.join(bases)})")
                    lines += [
                        f"{name}: {text}" for member in statement.body if (text := format_member(member))
                    ]
    return lines


def format_member(member: ast.stmt) -> str | None:
    match member:
        case ast.FunctionDef():
            return format_signature(member)
        case ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]):
            return None if name.startswith("_") else ast.unparse(member)
    return None


def format_signature(function: ast.FunctionDef) -> str:
    decorators = "".join(f"@{ast.unparse(decorator)} " for decorator in function.decorator_list)
    result = ast.unparse(function.returns) if function.returns else "None"
    return f"{decorators}def {function.name}({ast.unparse(function.args)}) -> {result}"
