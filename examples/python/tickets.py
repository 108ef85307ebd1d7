"""Adds a category and an order number to each row of a table of support messages."""

from pathlib import Path

import pandas as pd

import errand

TABLES = Path(__file__).parent.parent / "recipes/table"


def refund(order: int | None = None) -> None:
    """The customer wants their money back."""


def delivery(order: int | None = None) -> None:
    """The customer asks where a parcel is, or says that it is late or lost."""


def account() -> None:
    """The customer has trouble logging in, or with their password or account."""


def other() -> None:
    """Any other message."""


labelled = pd.read_csv(TABLES / "labelled.csv", dtype={"order": "Int64"})
table = pd.read_csv(TABLES / "messages.csv", dtype=str)

with errand.Errand([refund, delivery, account, other], mode="local", options=["--require-call"]) as app:
    app.teach((row["message"], row["category"], {"order": row["order"]}) for row in labelled.to_dict("records"))
    commands = [next(iter(decision.commands), None) for decision in app.decide_many(table["message"])]

table["category"] = [command.method if command else None for command in commands]
table["order"] = pd.array([command.params.get("order") if command else None for command in commands], dtype="Int64")
print(table.to_csv(index=False), end="")
