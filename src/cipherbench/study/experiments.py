"""A study's experiments, on all of its machines."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from cipherbench.measure.local_run import Outcome, Record
from cipherbench.study import storage
from cipherbench.study.results import Results


class Experiments(dict[str, Outcome]):
    """The outcome of each by its name. `machines` has the record of each machine by its key."""

    def __init__(self, machines: dict[str, Record], outcomes: Mapping[str, Outcome] | None = None) -> None:
        super().__init__(outcomes or {})
        self.machines = machines

    @classmethod
    def saved_in(cls, folders: Sequence[Path]) -> "Experiments":
        samples, machines = storage.read_runs(folders)
        saved = Outcome(samples, storage.read_unfinished(folders))
        names = (name for table in saved for name in table["experiment"].unique())
        return cls(machines, {name: saved.where("experiment", name) for name in names})

    @property
    def together(self) -> Outcome:
        return Outcome.joined(self.values())

    def results(self, experiment: str, key: str, saved: bool) -> Results:
        """Empty, if there is no such experiment."""
        outcome = self.get(experiment) or self.together.where("experiment", experiment)
        samples, unfinished = outcome.where("machine", key)
        return Results(samples, unfinished=unfinished, saved=saved)

    def to_analyse(self, asked_for: object = None) -> str:
        """The machine with that key or label. Else, of those not lost, the first with the most back ends."""
        if asked_for is None:
            return max(self.machines, key=self._merit)
        keys = [key for key, record in self.machines.items() if str(asked_for) in (key, record.get("label"))]
        if len(keys) != 1:
            raise ValueError(f"machine must name one of {', '.join(self.machines)}; got {asked_for!r}.")
        return keys[0]

    def _merit(self, key: str) -> tuple[bool, int]:
        if not self:
            return True, len(self.machines[key]["backends"])
        outcome = self.together.where("machine", key)
        return outcome.lost.empty, outcome.samples["backend"].nunique()

    def machine_name(self, key: str) -> str:
        labels = [record.get("label") for record in self.machines.values()]
        label = self.machines[key].get("label")
        return label if label and labels.count(label) == 1 else key
