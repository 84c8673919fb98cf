"""The access rules in force, and the captures that they let a visitor see."""

from archiver.model.rules import Visitor

__all__ = ["Visitor"]
