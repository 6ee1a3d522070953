"""The tables that only a server has. `tables.sql` makes them."""

from sqlalchemy import Integer, LargeBinary, Text, column, table

installation = table("installation", column("version", Integer))
files = table("files", column("digest", Text), column("content", LargeBinary))
people = table("people", column("account", Text), column("name", Text), column("role", Text))
permissions = table("permissions", column("role", Text), column("permission", Text))
guarded_actions = table("guarded_actions", column("action", Text), column("permission", Text))
being_read = table("being_read", column("visit", Integer), column("reader", Text), column("holder", Integer))
