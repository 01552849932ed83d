"""The schema, its scripts, and copies."""

import pytest
from support import build_invoice

from talonario import Database, Invalid, Setup, SqlScripts


def test_migrate_with_one_module_leaves_other_pending(tmp_path):
    database = Database(tmp_path / "new.db")
    assert [status.state for status in database.migrate(["tickets"])] == ["current"]
    assert [(status.module, status.pending) for status in database.status()] == [
        ("invoicing", [1, 2]),
        ("tickets", []),
    ]


def test_copy_to_copies_documents(arca, directory):
    arca.issue("sale", build_invoice())
    [source] = directory.glob("*.db")
    tables = Database(source).copy_to(Database(directory / "copy.db"))
    assert {table.name: table.rows for table in tables}["talonario_documents"] == 1


def test_sql_scripts_work_without_connection():
    assert "IF (SELECT" in SqlScripts("sqlserver").migration("tickets", idempotent=True)
    with pytest.raises(Invalid):
        SqlScripts("sqlite").migration("tickets", idempotent=True)


@pytest.mark.parametrize("engine", ["postgres", "mysql", "mariadb", "sqlserver"])
def test_wheel_includes_server_driver(engine):
    with pytest.raises(Setup, match="sslmode"):
        Database(f"{engine}://user@127.0.0.1/erp?misspelt=1")
