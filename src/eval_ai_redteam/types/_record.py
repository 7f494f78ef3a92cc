"""The base of every stored model."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    # Validators are built on first use, which keeps them out of the import time.
    model_config = ConfigDict(defer_build=True)
