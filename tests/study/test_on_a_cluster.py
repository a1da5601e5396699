"""A study that connects to a Dask scheduler by its address. The cluster runs in this process."""

import gc

import pytest
from support import study_settings

from cipherbench.study import Study, random_bytes
from cipherbench.study.folders import storage
from cipherbench.study.sampling import measuring

distributed = pytest.importorskip("distributed")


@pytest.fixture
def address():
    no_dashboard = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    options = {"n_workers": 1, "processes": False, "host": "127.0.0.1", "protocol": "tcp://"}
    with distributed.LocalCluster(**options, **no_dashboard) as cluster:
        yield cluster.scheduler_address


def test_the_connection_outlasts_saving_and_ends_with_the_study(address, tmp_path, monkeypatch):
    client = measuring.connect(address)
    monkeypatch.setattr(measuring, "connect", {address: client}.get)
    settings = study_settings("multilevel_gpu") | {"repeats": 1, "processes": 1}
    study = Study("multilevel_gpu", **settings, scheduler=address, counted_only=True, output_dir=tmp_path)
    counted, variant = study.cases("aes-128-ctr", ["openssl", "pycryptodome"], operations="encrypt")
    study.measure("race", [counted, variant], [random_bytes(64)], variants=[variant])
    study.save()

    study.measure_variants()
    assert set(storage.read_samples(study.folder)["backend"]) == {"openssl", "pycryptodome"}

    del study
    gc.collect()
    assert client.status == "closed"
