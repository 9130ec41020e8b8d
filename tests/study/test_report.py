from scripts.study.published import Published
from scripts.study.report import Report, spread

PUBLISHED = {("near", 1): Published(60, 3), ("far", 1): Published(60, 3), ("free", 1): Published(60)}
MEASURED = {("near", 1): [56, 60], ("far", 1): [56, 57], ("free", 1): [10], ("ours", 1): [20]}


def test_a_tolerance_judges_the_mean_and_a_miss_heads_the_page(tmp_path):
    report = Report(tmp_path, judged=True)
    report.compare("Purity", ["Method", "k"], MEASURED, PUBLISHED)
    assert report.checks == {"Purity: near 1": True, "Purity: far 1": False}
    page = report.save("Title", "").read_text(encoding="utf-8")
    assert page.startswith("# Title\n\n**1 of 2 criteria are met. Missed: Purity: far 1.**")
    assert "| far | 1 | 56.5 (56.0 to 57.0) | 60 | ±3: **MISSED** |" in page
    assert "| free | 1 | 10.0 | 60 |  |" in page


def test_a_figure_that_is_not_a_number_misses(tmp_path):
    report = Report(tmp_path, judged=True)
    report.compare("Purity", ["Method", "k"], {("near", 1): [60, float("nan")]}, PUBLISHED)
    assert report.missed == ["Purity: near 1"]


def test_a_small_run_claims_nothing(tmp_path):
    report = Report(tmp_path, judged=False)
    report.compare("Purity", ["Method", "k"], MEASURED, PUBLISHED)
    assert not report.checks
    assert "none is judged" in report.verdict


def test_a_range_is_shown_only_if_there_is_one():
    assert spread([1.01, 1.02]) == "1.0"
    assert spread([-1, 0, 4]) == "1.0 (-1.0 to 4.0)"
