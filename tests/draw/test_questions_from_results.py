"""Each plot of an open question takes the result that the manual pairs it with."""

import pytest
from matplotlib.figure import Figure

from incidence import InputError, explore
from incidence.draw import questions


def test_lists_of_results_are_plotted():
    best = explore.max_weights(6, 4, 2, time_limit=2)
    (line,) = questions.weight_bounds(best, Figure().subplots()).lines
    assert line.get_ydata().tolist() == [each.value for each in best]
    data = explore.general_position_data(5, 3, 2)
    line = questions.dictionary_sizes(data, Figure().subplots()).lines[0]
    assert line.get_xydata().tolist() == [[20, 0.5]]
    (bar,) = questions.spectrum(explore.realization_spectra(3, 5), Figure().subplots()).patches
    assert (bar.get_center()[0], bar.get_height()) == (pytest.approx(6), 1)


def test_a_table_is_plotted_or_its_missing_columns_are_named():
    table = explore.least_data_table([(3, 2, 5), (3, 2, 6)], jobs=1)
    assert len(questions.least_data(table, Figure().subplots()).texts) == 2
    with pytest.raises(InputError, match="columns realizations"):
        questions.spectrum(table, Figure().subplots())
