"""Alembic's entry point. `Catalog.migrate` hands it a connection that is inside a transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
with context.begin_transaction():
    context.run_migrations()
