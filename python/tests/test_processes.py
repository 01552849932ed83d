"""Several processes, forks and exits, each in separate interpreters."""

import os
from contextlib import ExitStack

import pytest
from support import (
    build_login,
    open_client,
    read_output,
    send_command,
    start_python,
)

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork")


def test_concurrent_processes_share_one_login(directory, sandbox):
    source = """
        print("ready")
        key = input()
        with open_client(".") as client:
            print(client.arca(build_arca_issuer(".")).issue(key, build_invoice()).number)
    """
    send_command(sandbox, "set_latency_ms", ms=100)
    with ExitStack() as stack:
        processes = [stack.enter_context(start_python(directory, source)) for _ in range(3)]
        assert [process.stdout.readline() for process in processes] == ["ready\n"] * 3
        for process in processes:
            print(f"sale-{process.pid}", file=process.stdin, flush=True)
        assert sorted(int(read_output(process)) for process in processes) == [1, 2, 3]
    assert send_command(sandbox, "calls", operation="loginCms") == 1

    stored = b"".join(path.read_bytes() for path in directory.glob("pos.db*"))
    with open_client(directory) as client:
        ticket = client.wsaa(build_login(directory)).ticket("wsfe")
    assert send_command(sandbox, "logins") == 1
    assert f"sale-{processes[0].pid}".encode() in stored
    assert ticket.token()[:40].encode() not in stored
    assert ticket.sign()[:40].encode() not in stored


@posix
def test_client_created_before_fork_works_in_children(directory, sandbox):
    source = """
        import logging, multiprocessing, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        logging.getLogger("talonario").setLevel(logging.DEBUG)
        client = open_client(".")
        arca = client.arca(build_arca_issuer("."))
        arca.journal().subscribe(lambda document: None)
        client.start_worker()

        def issue_invoices(name):
            assert all(arca.issue(f"{name}-{count}", build_invoice()).deliverable for count in range(5))

        def run_child(name):
            received = []
            arca.journal().subscribe(received.append)
            issue_invoices(name)
            wait_until(lambda: received)
            client.close()

        issue_invoices("before")
        context = multiprocessing.get_context("fork")
        children = [context.Process(target=run_child, args=[name]) for name in "abc"]
        for child in children:
            child.start()
        issue_invoices("during")
        for child in children:
            child.join()
        issue_invoices("after")
        print([child.exitcode for child in children])
    """
    with start_python(directory, source) as parent:
        assert read_output(parent) == "[0, 0, 0]\n"
    assert len(send_command(sandbox, "vouchers")) == 30
    assert send_command(sandbox, "logins") == 1


@posix
def test_child_exit_leaves_parent_sandbox_running(directory):
    source = """
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        sandbox = Sandbox.start()
        arca = open_client(".").arca(build_arca_issuer(".", base_url=sandbox.url()))
        if os.fork():
            print(os.wait()[1], arca.issue("sale", build_invoice()).state)
    """
    with start_python(directory, source) as parent:
        assert read_output(parent) == "0 authorized\n"


@pytest.mark.parametrize("last_statement", ["pass", "client.close()", "del client, arca"])
@pytest.mark.parametrize("listener", ["lambda document: None", "lambda document: time.sleep(60)"])
def test_exit_during_background_work_succeeds(directory, last_statement, listener):
    source = f"""
        import logging
        logging.getLogger("talonario").setLevel(logging.DEBUG)
        client = open_client(".")
        arca = client.arca(build_arca_issuer("."))
        sales = [ArcaSale(key=str(key), invoice=build_invoice()) for key in range(600)]
        arca.issue_many(sales, Wait(timeout_ms=0))
        arca.journal().subscribe({listener})
        client.start_worker()
        wait_until(lambda: arca.journal().changes().documents)
        {last_statement}
        print("leaving")
    """
    with start_python(directory, source) as process:
        assert read_output(process) == "leaving\n"


def test_issue_in_atexit_handler_succeeds(directory):
    source = """
        import atexit
        arca = open_client(".").arca(build_arca_issuer("."))
        atexit.register(lambda: print(arca.issue("sale", build_invoice()).state))
    """
    with start_python(directory, source) as process:
        assert read_output(process) == "authorized\n"


def test_issue_during_interpreter_finalization_succeeds(directory):
    source = """
        class Finalizable:
            def __init__(self):
                self.arca, self.invoice = open_client(".").arca(build_arca_issuer(".")), build_invoice()
                self.arca.issue("first", self.invoice)

            def __del__(self):
                print(self.arca.issue("last", self.invoice).state)

        finalizable = Finalizable()
    """
    with start_python(directory, source) as process:
        assert read_output(process) == "authorized\n"
