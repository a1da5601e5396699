"""Where a study's samples come from.

`given_parameters` reads a notebook's parameters, and `configuration` checks them and adds those of
`params.yaml`. `workloads` decides what an experiment measures. A `SampleSource` then supplies the samples:
`measuring` takes them now, and `saved_runs` reads those of earlier runs. Both keep them in `experiments`.
`postponing` lets the cases that no counted verdict needs wait until the end.

The other modules hold small tools for the cells of a notebook that measure.
"""
