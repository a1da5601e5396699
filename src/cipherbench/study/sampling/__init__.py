"""Where a study's samples come from. This is the part of `cipherbench.study` that can change a sample.

`parameters` reads a notebook's parameters, and `configuration` checks them and adds those of `params.yaml`.
`workloads` decides what an experiment measures. A `SampleSource` then supplies the samples: `measuring` takes
them now, and `saved_runs` reads those of earlier runs.

The other modules hold small tools for the cells of a notebook that measure.
"""
