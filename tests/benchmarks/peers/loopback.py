"""Importing this keeps the process on loopback. The peers' defaults are the authorities' real hosts."""

import socket
import sys
from collections.abc import Callable
from typing import Any

HOST = "127.0.0.1"
URL = sys.argv[1]
ADDRESSES = {"wsaa": f"{URL}/ws/services/LoginCms", "wsfe": f"{URL}/wsfev1/service.asmx"}


def guard_host(function: Callable[..., Any], get_host: Callable[..., str]) -> Callable[..., Any]:
    def checked(*arguments: Any, **keywords: Any) -> Any:
        if (host := get_host(*arguments)) != HOST:
            # A peer's `except Exception` does not catch SystemExit.
            raise SystemExit(f"refused a connection to {host}")
        return function(*arguments, **keywords)

    return checked


socket.getaddrinfo = guard_host(socket.getaddrinfo, lambda host, *_: host)
for name in ("connect", "connect_ex"):
    setattr(socket.socket, name, guard_host(getattr(socket.socket, name), lambda _, address: address[0]))
