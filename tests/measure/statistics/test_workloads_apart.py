"""Tables and figures never pool two workloads, and say which one they describe."""

import pandas as pd
import pytest
from made_up_speeds import made_up

import cipherbench as cb
from cipherbench.measure.statistics.ranking import winners_by_size

SLOWDOWNS = {(0, 1): 1, (13, 1): 2, (0, 1000): 4}
"""By the bytes of associated data and the number of keys."""


def workloads(**options):
    speeds = {"aes-128-gcm": 400, "chacha20-poly1305": 200}
    return pd.concat(
        made_up({name: speed / slowdown for name, speed in speeds.items()}, **options).assign(
            aad_bytes=aad_bytes, keys=keys
        )
        for (aad_bytes, keys), slowdown in SLOWDOWNS.items()
    )


def titles(figure):
    return [ax.get_title(loc="left").replace("\n", " ") for ax in figure.axes]


def test_tables():
    samples = workloads(sizes=[64], timers=["native"])
    speeds = [400, 200, 200, 100, 100, 50]
    assert cb.summarize(samples)["mib_per_s"].tolist() == pytest.approx(speeds)
    ranking = cb.rank(samples)
    assert ranking["mib_per_s"].tolist() == pytest.approx(speeds)
    assert ranking.query("rank == 1")[["aad_bytes", "keys"]].to_numpy().tolist() == [*map(list, SLOWDOWNS)]
    assert cb.compare(samples, {"cipher": "aes-128-gcm"})["speedup"].tolist() == pytest.approx([1, 0.5] * 3)
    against_the_plain = cb.compare(samples, {"aad_bytes": 0, "keys": 1})
    assert against_the_plain["speedup"].tolist() == pytest.approx([1, 1, 0.5, 0.5, 0.25, 0.25])


@pytest.mark.parametrize("plot", ["plot_speed", "plot_ranking", "plot_memory"])
def test_figures(plot):
    found = titles(getattr(cb, plot)(workloads(timers=["native"])))
    details = sorted(("13 B of associated data" in title, "1,000 keys" in title) for title in found)
    assert details == [(False, False), (False, True), (True, False)]


def test_a_mix_is_named_where_its_mean_would_pass_for_a_size():
    short = made_up({"aes-128-gcm": 2, "chacha20-poly1305": 1}, [340], ["native", "cipher"], data=["imix"])
    long = made_up({"aes-128-gcm": 1, "chacha20-poly1305": 2}, [9000], ["native", "cipher"])
    samples = pd.concat([short, long])
    assert winners_by_size(samples) == [
        f"Small and large inputs have different winners, to encrypt (timer={timer}): "
        "aes-128-gcm on openssl on imix, and chacha20-poly1305 on openssl at 9,000 B."
        for timer in ("native", "cipher")
    ]
    for ax in cb.plot_speed(samples).axes:
        assert [(text.get_text(), text.xy[0]) for text in ax.texts] == [("imix", 340)]


def test_a_comparison_across_versions_of_the_method_says_so(capsys):
    old, new = (made_up({"aes-128-gcm": 1}, timers=["cipher"]).assign(run=run) for run in ("old", "new"))
    cb.compare(pd.concat([old.assign(method_version=2), new.assign(method_version=2)]), {"run": "old"})
    assert not capsys.readouterr().err
    cb.compare(pd.concat([old, new.assign(method_version=2)]), {"run": "old"})
    assert "2 of 4 cases were timed by another version of the method" in capsys.readouterr().err
