"""The section that says what ran, and on which machine."""

import pandas as pd

from cipherbench.crypto import cipher_names
from cipherbench.measure.engine.outcome import stacked
from cipherbench.measure.statistics.summary import summarize
from cipherbench.sizes import format_size
from cipherbench.study.results import Results
from cipherbench.study.sections.tables import show_facts
from cipherbench.study.study import Study

_MACHINE_COLUMNS = ["label", "processor", "usable_cores", "memory_gib", "gpu", "system"]


def show_run(study: Study, *experiments: Results) -> None:
    """Show the machine, the data, the cases and the libraries of these experiments."""
    samples = stacked(each.rows for each in experiments)
    summary = summarize(samples)
    machine = study.machine
    has_several_machines = len(study.machines) > 1

    facts = {}
    if has_several_machines:
        scope = "Verdicts, and tables and figures that name no machine, are this one's alone."
        facts["Machine"] = f"{study.machine_name(study.machine_key)}. {scope}"
    facts |= {
        "Processor": f"{machine['processor']}, {machine['usable_cores']} usable cores",
        "GPU": machine["gpu"] or "none",
        "Data": "; ".join(samples["data"].unique()),
        "Sizes": "; ".join(map(format_size, samples["bytes"].unique())),
        "Cases": f"{len(summary)}, of at least {summary['n'].min()} samples each",
        "Noisy cases": f"{summary['noisy'].sum()} have an interval wider than a fifth of their median",
        "Unsafe for real data": ", ".join(filter(cipher_names.is_unsafe, samples["cipher"].unique()))
        or "none",
    }
    for backend, record in machine["backends"].items():
        facts[backend] = "; ".join(f"{key}: {value}" for key, value in record.items())
    show_facts(study, "run", facts, "What ran, and where", headings=("item", "this run"))

    if has_several_machines:
        table = pd.DataFrame.from_dict(study.machines, orient="index").reindex(columns=_MACHINE_COLUMNS)
        table["label"] = table.index.map(study.machine_name)
        study.table("machine_list", table.rename_axis("machine"), "Every machine")
