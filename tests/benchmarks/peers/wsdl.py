"""ARCA's WSDLs, for the peers that do not bundle them."""

import os
import re
from pathlib import Path

import loopback


def rewrite_wsdl(service: str) -> str:
    """Returns the path of a copy in which every address points to the sandbox."""
    copy = Path(f"{service}.wsdl").absolute()
    if not copy.exists():
        name = {"wsaa": "wsaa.wsdl", "wsfe": "wsfev1.wsdl"}[service]
        text = Path(os.environ["TALONARIO_REFERENCE"], "arca/data/wsdl", name).read_text()
        copy.write_text(re.sub('location="[^"]*"', f'location="{loopback.ADDRESSES[service]}"', text))
    return str(copy)
