"""What `piplug demo` shows."""

from piplug._cli.demo.basics import BASICS
from piplug._cli.demo.staging import stage

__all__ = ["BASICS", "stage"]
