"""The standard figures, on made-up samples whose right answers are known."""

import io
import itertools

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from made_up_speeds import ENDS, SPREAD, made_up
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from support import run_python

import cipherbench as cb
from cipherbench.measure.plots.styles import MOST_LINES
from cipherbench.measure.statistics.estimate import median
from cipherbench.sizes import KiB, MiB

PLOTS = [cb.plot_speed, cb.plot_ranking, cb.plot_setup, cb.plot_memory]


def texts(figure):
    return [each.get_text() for each in figure.findobj(mpl.text.Text) if each.get_visible()]


@pytest.fixture(autouse=True)
def no_figure_left():
    yield
    plt.close("all")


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


def test_a_ranking_without_a_recommendation_says_what_to_add():
    samples = made_up({"aes-256-ctr": 3, "rc4": 2, "des-ctr+aes-128-gcm": 1})
    assert any("Add aes-256-gcm on openssl" in text for text in texts(cb.plot_ranking(samples)))


MANY_FILES = [f"reports/quarter-{number:02}.csv" for number in range(16)]


@pytest.mark.parametrize(
    ("labels", "sizes", "named"),
    [
        (["a.txt", r"$\nonsense{$.png", "<b>.csv"], [KiB], r"a.txt, $\nonsense{$.png and <b>.csv"),
        (["random"], [64, KiB, MiB], "random at 3 sizes"),
        (["a.txt", "a.txt, repeated"], [KiB], "a.txt at 2 sizes"),
        (MANY_FILES, [KiB], f"{', '.join(MANY_FILES[:4])} and 12 more"),
    ],
)
def test_a_ranking_and_its_figure_name_the_inputs(labels, sizes, named):
    samples = made_up({"aes-128-gcm": 100, "rc4": 50}, sizes, ["cipher"], data=labels)
    assert set(cb.rank(samples)["data"]) == {named}
    figure = cb.plot_ranking(samples)
    figure.savefig(io.BytesIO())
    assert any(named in text.replace("\n", " ") for text in texts(figure))


@pytest.mark.filterwarnings("error:Glyph")
def test_a_letter_that_the_font_lacks_gives_no_warning():
    figure = cb.plot_ranking(made_up({"rc4": 50}, [KiB], ["cipher"], data=["año.txt", "報告.txt"]))
    figure.savefig(io.BytesIO())
    assert any("año.txt and ??.txt" in text.replace("\n", " ") for text in texts(figure))
