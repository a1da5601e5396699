"""When and how the samples in a study's folder were measured.

The pipeline writes into the same folder as JupyterLab and `study run`. This record is how it tells a run of
theirs from an earlier one of its own.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

ORIGIN = ".origin.json"


@dataclass(frozen=True)
class Origin:
    """The content of a folder's `.origin.json`."""

    finished_at: float
    """The time at which the run was saved, in seconds since 1970."""
    by_pipeline: bool
    design: str
    """The digest of the `Design` when the run began."""
    settings: str
    """The digest of the settings that the run really had, with its own parameters."""

    @classmethod
    def of(cls, folder: Path) -> "Origin | None":
        """Read a folder's record. A folder has none if it is empty, recorded, or of an earlier release."""
        try:
            return cls(**json.loads((folder / ORIGIN).read_bytes()))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError) as error:
            raise ValueError(f"{folder / ORIGIN} is damaged ({error}). Delete it.") from None

    def as_json(self) -> bytes:
        return json.dumps(asdict(self), indent=2).encode() + b"\n"
