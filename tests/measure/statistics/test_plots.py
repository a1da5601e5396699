"""The ranking and the standard figures, on made-up samples whose right answers are known."""

import io
import itertools
import json

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from support import run_python

import cipherbench as cb
from cipherbench.cli.main import main
from cipherbench.measure.plots.figures import MOST_LINES, line_chart
from cipherbench.measure.statistics.estimate import Estimate, median
from cipherbench.sizes import KiB, MiB

PLOTS = [cb.plot_speed, cb.plot_ranking, cb.plot_setup, cb.plot_memory]
SPREAD = np.linspace(0.96, 1.04, 9)
ENDS = np.array([median(SPREAD).high, median(SPREAD).low])


def made_up(speeds, sizes=(KiB, MiB), timers=("cipher", "setup"), spread=SPREAD, **columns):
    """Samples of ciphers that run at these speeds in MiB/s, in every combination of the other columns."""
    defaults = {"backend": "openssl", "threads": 1, "operation": "encrypt", "data": "text", "machine": "m"}
    choices = {name: [value] for name, value in defaults.items()} | columns
    choices |= {"cipher": speeds, "bytes": sizes, "timer": timers, "repeat": range(len(spread))}
    rows = pd.DataFrame(itertools.product(*choices.values()), columns=list(choices))
    work = (rows["bytes"] / MiB).where(rows["timer"] != "setup", 1e-3)
    seconds = work / rows["cipher"].map(speeds) * np.asarray(spread)[rows["repeat"]]
    memory = {"baseline_bytes": 30 * MiB, "peak_bytes": 2 * rows["bytes"]}
    return rows.assign(seconds=seconds, cpu_seconds=seconds, loops=1, run="run-1", **memory)


def texts(figure):
    return [each.get_text() for each in figure.findobj(mpl.text.Text) if each.get_visible()]


@pytest.fixture(autouse=True)
def no_figure_left():
    yield
    plt.close("all")


def test_only_authenticated_ciphers_are_recommended_however_slow():
    speeds = {"rc4": 900, "aes-128-ecb": 800, "mine": 700, "chacha20": 600, "aes-128-gcm+aes-128-cbc": 500}
    speeds |= {"aes-256-gcm": 100, "aes-128-gcm": 99, "aes-192-gcm": 50}
    table = cb.rank(made_up(speeds))
    assert list(table["cipher"]) == list(speeds) and list(table["rank"]) == list(range(1, 9))
    assert list(table["safety"]) == ["unsafe", "unsafe", "unvetted", *["safe"] * 5]
    assert list(table["cipher"][table["recommended"]]) == ["aes-256-gcm", "aes-128-gcm"]
    assert list(table["authenticated"]) == [False] * 4 + [True] * 4
    assert list(table.loc[0, ["mib_per_s", "ci_low", "ci_high"]]) == pytest.approx([900, *900 / ENDS])


def test_single_samples_show_no_tie():
    table = cb.rank(made_up({"aes-128-gcm": 9, "aes-256-gcm": 1}, spread=[1]))
    assert list(table["recommended"]) == [True, False]


@pytest.mark.parametrize("backend", ["numba-scalar", "numba-simd", "numba-cuda", "my library"])
def test_only_a_maintained_library_is_recommended(backend, capsys):
    fast = made_up({"aes-128-gcm": 9}, backend=[backend])
    table = cb.rank(pd.concat([fast, made_up({"aes-128-gcm": 1}, backend=["pycryptodome"])]))
    assert table[["safety", "recommended"]].to_numpy().tolist() == [["unvetted", False], ["safe", True]]
    assert not capsys.readouterr().err


def test_a_short_key_is_unsafe():
    short = ["rc6-8-ctr", "rc6-120-cbc", "blowfish-32-ctr", "rc4-40", "rc6-64-ctr+aes-256-gcm"]
    samples = made_up(dict.fromkeys([*short, "rc6-128-ctr"], 1), [KiB], ["cipher"], backend=["numba-scalar"])
    assert list(cb.rank(samples)["safety"]) == ["unsafe"] * 5 + ["unvetted"]
    assert list(cb.summarize(samples)["unsafe"]) == [True] * 5 + [False]


def test_without_a_recommendation_the_output_says_what_to_add(capsys):
    samples = made_up({"aes-256-ctr": 3, "rc4": 2, "des-ctr+aes-128-gcm": 1})
    assert not cb.rank(samples)["recommended"].any()
    assert "Add aes-256-gcm on openssl" in capsys.readouterr().err
    assert any("Add aes-256-gcm on openssl" in text for text in texts(cb.plot_ranking(samples)))


@pytest.mark.parametrize(
    "asked",
    ["--cipher aes-128-ctr --backend pycryptodome --threads 2", "--cipher rc4 --backend numba-scalar"],
)
def test_the_command_says_what_to_add_and_that_is_then_recommended(asked, capsys):
    words = f"bench {asked} --size 1k --processes 1 --repeats 1 --quiet".split()
    assert main(words) == 0
    nothing, _, flags = capsys.readouterr().out.splitlines()[-1].partition(" Add ")
    assert nothing.startswith("Nothing is recommended")
    assert main([*words, *flags.rstrip(".").split(), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert {row["cipher"] for row in result["ranking"] if row["recommended"]} == {"aes-256-gcm"}
    assert "to encrypt all 1 KiB: aes-256-gcm on " in result["advice"]


def test_a_ranking_is_by_the_time_for_all_inputs():
    small = made_up({"chacha20": 1, "aes-128-gcm": 4}, [MiB])
    large = made_up({"chacha20": 9, "aes-128-gcm": 3}, [9 * MiB])
    table = cb.rank(pd.concat([small, large]))
    assert list(table["mib_per_s"]) == pytest.approx([10 / (1 + 1), 10 / (1 / 4 + 3)])
    assert set(table["bytes"]) == {10 * MiB}


@pytest.mark.parametrize(("speed", "said"), [(9, True), (3.01, False), (2, False)])
def test_different_winners_are_named_only_if_both_are_sure(speed, said, capsys):
    small = made_up({"rc4": 1, "aes-128-gcm": 4}, [KiB])
    cb.rank(pd.concat([small, made_up({"rc4": speed, "aes-128-gcm": 3}, [MiB])]))
    assert ("on openssl at 1 KiB, and rc4 on openssl (unsafe) at 1 MiB" in capsys.readouterr().err) == said


def test_machines_operations_and_other_inputs_are_ranked_apart():
    both = made_up({"chacha20": 2, "rc4": 1}, machine=["a", "b"], operation=["encrypt", "decrypt"])
    table = cb.rank(pd.concat([both, made_up({"aes-128-gcm": 9}, [MiB], machine=["a"])]))
    assert list(table["rank"]) == [1, 2] * 4 + [1]


def test_the_figures_draw_the_values_and_their_intervals():
    samples = made_up({"aes-128-gcm": 100, "rc4": 50})
    lines = cb.plot_speed(samples).axes[0].containers
    assert [to_hex(each[0].get_color()) for each in lines] == ["#0072b2", "#cc79a7"]
    assert np.allclose(lines[0][0].get_xydata(), [[KiB, 100], [MiB, 100]])
    assert np.allclose(lines[0][2][0].get_segments()[1], [[MiB, end] for end in 100 / ENDS])
    pooled = median([*SPREAD, *SPREAD])  # Of both sizes.
    for plot, widths, interval in (
        (cb.plot_ranking, [100, 50], 100 / ENDS),
        (cb.plot_setup, [10, 20], [10 * pooled.low, 10 * pooled.high]),
        (cb.plot_memory, [2, 2], [1.5, 2.5]),
    ):
        [ax] = plot(samples).axes
        assert [bar.get_width() for bar in ax.patches] == pytest.approx(widths)
        assert np.allclose(ax.containers[-1][2][0].get_segments()[0][:, 0], interval)


@pytest.mark.parametrize("plot", PLOTS)
def test_names_stay_text_and_settings_stay_as_they_were(plot):
    names = ["$x^2$", r"$\nonsense{$", "<script>", "=1+1", "_mine"]
    samples = made_up(dict.fromkeys([*names, "rc4"], 5), machine=["$y^$"], spread=[1])
    with mpl.rc_context({"svg.fonttype": "none"}):
        before, svg = dict(mpl.rcParams), io.StringIO()
        plot(samples).savefig(svg, format="svg")
        assert {**mpl.rcParams, "backend": None} == before | {"backend": None}
    for label in (*(f"{name} (unvetted)" for name in names), "rc4 (unsafe)"):
        assert f">{label.replace('<', '&lt;').replace('>', '&gt;')}</text>" in svg.getvalue()
    assert "<script" not in svg.getvalue()


@pytest.mark.parametrize("plot", PLOTS)
def test_given_axes_take_everything(plot):
    figure = Figure()
    other, ax = figure.subplots(2)
    assert plot(made_up({"rc4": 1}, machine=["one", "two"], threads=[1, 2]), ax=ax) is figure
    assert "rc4, 2 threads, two (unsafe)" in texts(ax)
    assert not other.has_data() and not plt.get_fignums()


def test_a_crowd_stays_readable_and_none_of_it_goes_unmentioned():
    speeds = {name: 1.2**number for number, name in enumerate(cb.ciphers()[:45])}
    samples = made_up(speeds, timers=["cipher"], backend=["openssl", "numba-scalar"], spread=[1])
    figure = cb.plot_speed(samples)
    named = [len(ax.get_legend().get_texts()) for ax in figure.axes if ax.has_data()]
    assert sum(named) == 90 and max(named) <= MOST_LINES
    assert "the 12 fastest of 90 are named" in " ".join(texts(cb.plot_speed(samples, ax=Figure().gca())))
    shown = []
    for figure in (cb.plot_ranking(samples), cb.plot_ranking(samples, ax=Figure().gca())):
        figure.draw_without_rendering()
        boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
        shown.append(len(boxes))
        assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes))
    assert shown[0] == 90 and shown[1] > 20
    assert any(f"the {shown[1]} of 90 that fit" in text for text in texts(figure))


def test_a_legend_names_only_the_lines_that_are_drawn():
    absent = {"cuda": dict.fromkeys([KiB, MiB], Estimate.unavailable("no GPU"))}
    [ax] = line_chart({"": {"rc4": {KiB: 1, MiB: 2}} | absent}, "Time (s)").axes
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["rc4"]
    assert "not measured" in texts(line_chart({"": absent}, "Time (s)"))


def test_one_size_is_drawn_as_a_ranking():
    assert len(cb.plot_speed(made_up({"rc4": 1, "chacha20": 2}, [MiB])).axes[0].patches) == 2


@pytest.mark.parametrize(
    ("plot", "samples", "message"),
    [
        (cb.plot_setup, made_up({"rc4": 1}, timers=["call"]), "timers=.*'setup'"),
        (cb.plot_memory, made_up({"rc4": 1}).assign(peak_bytes=np.nan, baseline_bytes=np.nan), "memory=True"),
        (cb.plot_speed, made_up({"rc4": 1}, timers=["setup"]), "only the set-up"),
        (cb.plot_ranking, made_up({"rc4": 1})[:0], "empty"),
        (cb.plot_speed, made_up({"rc4": 1}).drop(columns="seconds"), "lacks the columns seconds"),
        (cb.rank, "samples.csv", "got a str"),
    ],
)
def test_a_table_without_what_is_asked_for(plot, samples, message):
    with pytest.raises(ValueError, match=message):
        plot(samples)


def test_the_figures_need_only_matplotlib():
    code = """
import sys, cipherbench as cb
print("matplotlib" in sys.modules)
cb.plot_speed, cb.plot_memory
print({"seaborn", "IPython", "cipherbench.study"} & set(sys.modules))
"""
    assert run_python(code).stdout == "False\nset()\n"
