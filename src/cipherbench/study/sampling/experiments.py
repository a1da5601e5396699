"""The outcomes of a study's experiments on all of its machines, and the choice of a machine to analyse."""

from collections.abc import Mapping

from cipherbench.measure.engine.outcome import Outcome
from cipherbench.measure.system.machine import MachineRecord


class Experiments:
    """Verdicts never mix machines, so one machine is analysed. It is the one whose key is `machine_key`."""

    def __init__(
        self,
        machines: dict[str, MachineRecord],
        outcomes: dict[str, Outcome],
        requested_machine: object,
        *,
        recorded_keys: Mapping[str, str],
        recorded_names: Mapping[str, str],
    ) -> None:
        """`recorded_keys` has the key for each recorded label, by which a machine may be requested.

        `recorded_names` has, by key, the label of each machine whose samples here are recorded ones.
        """
        self.machines = machines
        """The record of each machine, by its key."""
        self.outcomes = outcomes
        """The samples and the unfinished cases of each experiment, by its name."""
        self._requested_machine = requested_machine
        self._recorded_keys = recorded_keys
        self._recorded_names = recorded_names
        self.machine_key = self._choose_machine()

    def add(self, experiment: str, outcome: Outcome) -> None:
        self.outcomes[experiment] = outcome
        # A machine may have been lost. After the first experiment the notebook has built on the choice.
        if len(self.outcomes) == 1:
            self.machine_key = self._choose_machine()

    @property
    def together(self) -> Outcome:
        """All experiments on all machines."""
        return Outcome.joined(self.outcomes.values())

    def on_machine(self, experiment: str, key: str) -> Outcome:
        """Return one experiment on one machine. Its tables are empty if there is no such experiment."""
        if experiment in self.outcomes:
            return self.outcomes[experiment].where("machine", key)
        return self.together.where("experiment", experiment)

    def machine_name(self, key: str) -> str:
        """Return the machine's recorded label, or its own label if no other has it, or else its key."""
        if key in self._recorded_names:
            return self._recorded_names[key]
        labels = [record.get("label") for record in self.machines.values()]
        label = self.machines[key].get("label")
        return label if label and labels.count(label) == 1 else key

    def _choose_machine(self) -> str:
        requested = self._requested_machine
        if requested is None:
            return max(self.machines, key=self._preference)
        name = str(requested)
        keys = [key for key, record in self.machines.items() if name in (key, record.get("label"))]
        if len(keys) == 1:
            return keys[0]
        if self._recorded_keys.get(name) in self.machines:
            return self._recorded_keys[name]

        labels = [record["label"] for record in self.machines.values() if record.get("label")]
        labels += [label for label, key in self._recorded_keys.items() if key in self.machines]
        hint = f" Their labels are {', '.join(dict.fromkeys(labels))}." if labels else ""
        raise ValueError(f"machine must name one of {', '.join(self.machines)}; got {requested!r}.{hint}")

    def _preference(self, key: str) -> tuple[bool, int]:
        """A machine that was not lost comes first, and then the one with the most back ends."""
        if not self.outcomes:
            return True, len(self.machines[key]["backends"])
        outcome = self.together.where("machine", key)
        return outcome.lost.empty, outcome.samples["backend"].nunique()
