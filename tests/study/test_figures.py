"""Charts of any estimates."""

import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest

from cipherbench.measure.statistics.estimate import Estimate, Lack
from cipherbench.sizes import KiB, MiB
from cipherbench.study.figures import bar_chart, line_chart, parts_chart


def texts(figure):
    return [each.get_text() for each in figure.findobj(mpl.text.Text) if each.get_visible()]


@pytest.fixture(autouse=True)
def no_figure_left():
    yield
    plt.close("all")


def test_a_legend_names_only_the_lines_that_are_drawn():
    absent = {"cuda": dict.fromkeys([KiB, MiB], Estimate.unavailable("no GPU"))}
    [ax] = line_chart({"": {"rc4": {KiB: 1, MiB: 2}} | absent}, "Time (s)").axes
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["rc4"]
    assert "not measured" in texts(line_chart({"": absent}, "Time (s)"))


def test_a_row_without_a_bar_says_why():
    values = {
        "rc4": Estimate(3, 2, 4),
        "rc6-ecb": Estimate.unavailable("the library lacks it", Lack.NOT_OFFERED),
        "des-ecb": Estimate.unavailable("no GPU", Lack.NO_GPU),
    }
    [ax] = bar_chart({"": values}, "MiB/s").axes
    assert [text.get_text() for text in ax.texts] == ["3.00", "not offered", "not measured"]


@pytest.mark.parametrize(("same_scale", "scales"), [(True, ["log", "log"]), (False, ["linear", "linear"])])
def test_bars_that_would_vanish_get_a_logarithmic_axis(same_scale, scales):
    figure = bar_chart({"slow": {"rc4": 1}, "fast": {"rc4": 1000}}, "MiB/s", same_scale=same_scale)
    assert [ax.get_xscale() for ax in figure.axes] == scales


def arrowheads(ax):
    scattered = [each for each in ax.collections if isinstance(each, mpl.collections.PathCollection)]
    return [point for each in scattered for point in each.get_offsets().round(6).tolist()]


VERY_WIDE = Estimate(0.25, 0.00003, 1400)


def test_a_very_wide_interval_ends_in_arrowheads_and_leaves_the_bars_readable():
    rows = {"C#": Estimate(0.06, 0.05, 0.07), "Java": VERY_WIDE}
    parts = {label: {"all": value} for label, value in rows.items()}
    for figure in bar_chart({"": rows}, "s"), parts_chart({"": parts}, "s", rest="the rest"):
        [ax] = figure.axes
        assert ax.get_xscale() == "linear"
        assert 0.75 < ax.get_xlim()[1] < 1.25
        assert arrowheads(ax) == [[0.02, 1], [0.75, 1]]


@pytest.mark.parametrize("log_y", [True, False])
def test_a_very_wide_interval_leaves_a_line_readable(log_y):
    [ax] = line_chart({"": {"rc4": {KiB: 0.06, MiB: VERY_WIDE}}}, "s", log_y=log_y).axes
    assert 0.75 <= ax.get_ylim()[1] < 1.25
    assert arrowheads(ax) == [[MiB, 0.02], [MiB, 0.75]]


@pytest.mark.parametrize("value", [Estimate(3, 2, 8), Estimate(0, -4, 4)])
def test_an_ordinary_interval_is_drawn_whole(value):
    [ax] = bar_chart({"": {"rc4": value}}, "s").axes
    assert ax.get_xlim()[1] > value.high
    assert not arrowheads(ax)


def test_parts_lie_end_to_end_over_their_whole():
    [ax] = parts_chart({"": {"job": {"all": 10, "reading": 2, "writing": 3}}}, "s", rest="the rest").axes
    assert [(bar.get_x(), bar.get_width()) for bar in ax.patches] == [(0, 10), (0, 2), (2, 3)]
