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


def test_parts_lie_end_to_end_over_their_whole():
    [ax] = parts_chart({"": {"job": {"all": 10, "reading": 2, "writing": 3}}}, "s", rest="the rest").axes
    assert [(bar.get_x(), bar.get_width()) for bar in ax.patches] == [(0, 10), (0, 2), (2, 3)]
