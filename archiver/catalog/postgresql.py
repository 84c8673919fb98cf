"""The PostgreSQL engine: a bounded pool of connections that notice when the server is silent."""

import select
import time
from datetime import datetime
from typing import Any, TypeVar

import psycopg
import sqlalchemy as sa
from psycopg.abc import PQGen
from psycopg.conninfo import make_conninfo
from psycopg.errors import ReadOnlySqlTransaction

from archiver.errors import ArchiverError

T = TypeVar("T")

#: For one process. Two server processes fit in PostgreSQL's default limit of 100.
MAX_CONNECTIONS = 40
_IDLE_CONNECTIONS = 8
#: How long to wait for a free connection.
POOL_SECONDS = 30.0
#: How long a connection may be silent before the server is asked about it.
SILENT_SECONDS = 10.0

# The settings make the server, too, drop a connection whose client is gone, and free its locks.
_SET_UP = """
    SELECT pid, backend_start, set_config('tcp_keepalives_idle', '30', false),
        set_config('tcp_keepalives_interval', '10', false),
        set_config('tcp_keepalives_count', '3', false)
    FROM pg_stat_activity WHERE pid = pg_backend_pid()
"""
_BACKEND = "FROM pg_stat_activity WHERE pid = %s AND backend_start = %s"
_IS_WORKING = (
    f"SELECT 1 {_BACKEND} AND state NOT LIKE 'idle%%' AND wait_event_type IS DISTINCT FROM 'Client'"
)


class WatchedConnection(psycopg.Connection[Any]):
    """A connection that waits for an answer only while the server is working on one.

    A statement timeout would end long queries and waits for a lock. TCP keepalives cannot see past
    a proxy or a pooler, which goes on acknowledging them.
    """

    _conninfo = ""
    #: The server's process for this connection, and when that started.
    _backend: tuple[int, datetime] | None = None

    @classmethod
    def open(cls, conninfo: str) -> "WatchedConnection":
        connection = cls.connect(conninfo, autocommit=True)
        try:
            _check_encoding(connection.info)
            ((pid, started, *_),) = connection.execute(_SET_UP)
        except BaseException:
            connection.close()
            raise
        connection._conninfo, connection._backend = conninfo, (pid, started)
        connection.autocommit = False
        return connection

    def wait(self, gen: PQGen[T], *arguments: Any, **options: Any) -> T:
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, steps: PQGen[T]) -> PQGen[T]:
        # psycopg resumes the generator ten times a second, with 0 if the socket is not ready.
        silent_since = None
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    silent_since = None
                elif silent_since is None:
                    silent_since = time.monotonic()
                elif time.monotonic() - silent_since > SILENT_SECONDS:
                    if self._is_lost():
                        self.pgconn.finish()
                        raise psycopg.OperationalError("the connection went silent")
                    silent_since = None
                wanted = steps.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result

    def _is_lost(self) -> bool:
        """Ask on a second connection. A lost one's backend is ended, since it may hold locks."""
        if self._backend is None:
            return True
        try:
            with WatchedConnection.connect(self._conninfo, autocommit=True) as second:
                if second.execute(_IS_WORKING, self._backend).fetchone() or self._answers_late():
                    return False
                second.execute(f"SELECT pg_terminate_backend(pid) {_BACKEND}", self._backend)
        except psycopg.Error as error:
            # A refusal by the server itself, as when it is full, says nothing of this connection.
            return "FATAL" not in str(error)
        return True

    def _answers_late(self) -> bool:
        poller = select.poll()
        poller.register(self.pgconn.socket, select.POLLIN)
        return bool(poller.poll(SILENT_SECONDS * 100))


def _check_encoding(info: psycopg.ConnectionInfo) -> None:
    if (encoding := info.parameter_status("server_encoding")) != "UTF8":
        raise ArchiverError(
            f"The PostgreSQL database {info.dbname} has the encoding {encoding}, and a catalog "
            "needs UTF8. Nothing was changed.\n"
            "Run: createdb --encoding=UTF8 --template=template0 NAME\n"
            "Then name it in catalog.url and, if the archive holds files, run: archiver rebuild"
        )


def create_engine(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg"),
        connect_args={"client_encoding": "UTF8"},
        pool_pre_ping=True,
        pool_size=_IDLE_CONNECTIONS,
        max_overflow=MAX_CONNECTIONS - _IDLE_CONNECTIONS,
        pool_timeout=POOL_SECONDS,
    )

    def connect(*arguments: Any, **options: Any) -> WatchedConnection:
        # The context holds only adapters for JSON and hstore, which the catalog does not use.
        options.pop("context", None)
        options.setdefault("connect_timeout", 5)
        return WatchedConnection.open(make_conninfo(*arguments, **options))

    engine.dialect.connect = connect  # type: ignore[method-assign, assignment]

    @sa.event.listens_for(engine, "handle_error")
    def disconnect_from_standby(context: sa.engine.ExceptionContext) -> None:
        # Only a new connection can reach the new primary.
        if isinstance(context.original_exception, ReadOnlySqlTransaction):
            context.is_disconnect = True

    return engine
