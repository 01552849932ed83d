"""Lists the core crate's public items from rustdoc's HTML, since its JSON output needs a nightly compiler.

The pages follow re-exports and omit `#[doc(hidden)]` items, so moving a private module changes nothing.
"""

import html
import re
from pathlib import Path

# UniFFI's implementations, and auto traits that only reflect private fields or are unstable.
IGNORED = re.compile(
    r"<UT>|Ffi|LiftRef|\b(Freeze|Unpin|UnsafeUnpin|(Ref)?UnwindSafe|StructuralPartialEq) for"
)


def list_rust_declarations(doc_directory: Path) -> list[str]:
    # `all.html` lists the current items. The directory may also hold pages of items that were removed.
    page_names = re.findall(
        r'<li><a href="([\w/]+\.\w+\.html)"', (doc_directory / "all.html").read_text("utf-8")
    )
    lines = []
    for page_name in page_names:
        name = re.sub(r"\w+\.(\w+)\.html", r"\1", page_name).replace("/", "::")
        page = (doc_directory / page_name).read_text("utf-8")
        lines += [f"{name}: {text}" for text in list_page_declarations(page) if not IGNORED.search(text)]
    return lines


def list_page_declarations(page: str) -> list[str]:
    # A type alias's page goes on with the declaration and the implementations of the aliased type.
    page = re.split(r'<h2 id="(?:aliased-type|blanket-implementations|implementors)"', page)[0]
    [declaration] = re.findall(r'<pre class="rust item-decl">(.*?)</pre>', page, re.DOTALL)
    if 'href="../src/talonario/' not in page:
        # A re-export from a dependency, whose members change with that dependency's version.
        return [extract_text(declaration)]
    inherent, *trait_sections = re.split(r'<h2 id="(?:trait|synthetic)-implementations"', page)
    members = re.findall(r'<h4 class="code-header">(.*?)</h4>', inherent, re.DOTALL)
    traits = re.findall(r'<h3 class="code-header">(.*?)</h3>', "".join(trait_sections), re.DOTALL)
    return [extract_text(markup) for markup in (declaration, *members, *traits)]


def extract_text(markup: str) -> str:
    markup = re.sub(r"<summary.*?</summary>", "", markup).replace("<div", " <div")
    text = " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).replace("ⓘ", "").split())
    return text.replace("( ", "(").replace(", )", ")")
