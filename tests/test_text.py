from IPython.lib.pretty import pretty

from incidence import System, check, explain


def test_ipython_shows_the_report_and_not_the_fields():
    verdict = check(System(3, [(0, 1)]))
    assert pretty(verdict) == str(verdict)


def test_labels_stay_text_in_jupyter():
    shown = explain(System(3, [("<script>", "b")]))._repr_html_()
    assert "&lt;script&gt;" in shown
    assert "<script>" not in shown
