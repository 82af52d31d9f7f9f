"""The fonts in saved figures: none of Type 3, and one for each character of a label."""

import io
import logging
import re

import matplotlib
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from bandshare.display import fonts
from bandshare.display.charts import Axis, Chart, Series
from bandshare.display.drawing import draw
from bandshare.display.tables import Table
from tests.brokers import cli

pytestmark = pytest.mark.filterwarnings("error")
CHINESE = "随机"
IN_NO_FONT = "\U000323af\U000323ae"
"""The last characters of a rare block of Chinese."""


def figure_with(label="mine"):
    series = [Series(label, [0, 1], [0, 1]), Series("other", [0, 1], [1, 0])]
    return draw(Chart("chart", f"{label}: welfare", Axis("Rule", names=[label, "other"]), Axis("Welfare"), series))


def saved(figure, kind):
    file = io.BytesIO()
    figure.savefig(file, format=kind, bbox_inches="tight")
    return file.getvalue()


def as_pages(*figures):
    file = io.BytesIO()
    with PdfPages(file) as pages:
        for figure in figures:
            pages.savefig(figure)
    return file.getvalue()


def font_names(pdf):
    return set(re.findall(rb"/BaseFont /(?:\w+\+)?(\S+)", pdf))


@pytest.fixture
def _with_a_chinese_font():
    if not fonts._best_family_for(frozenset(CHINESE)):
        pytest.skip("No Chinese font is installed")


def test_pages_have_no_type_3_font_and_the_settings_stay():
    before = dict(matplotlib.rcParams.copy())
    assert b"/Type3" not in as_pages(figure_with(), figure_with("second"))
    assert dict(matplotlib.rcParams.copy()) == before
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        assert b"/CIDFontType2" in as_pages(figure_with())


def test_a_page_of_the_users_own_keeps_its_font():
    own = Figure()
    own.text(0.5, 0.5, "Mine", family="serif")
    assert font_names(as_pages(figure_with(), own, figure_with())) == {b"DejaVuSerif"}


@pytest.mark.parametrize(
    ("kind", "mark"), [("pdf", b"/CIDFontType2"), ("eps", b"/FontType 42"), ("ps", b"/FontType 42")]
)
def test_a_file_object_gets_truetype_also_after_a_page(kind, mark):
    figure = figure_with()
    as_pages(figure)
    file = saved(figure, kind)
    assert mark in file and not re.search(rb"/Type3|/FontType 3\b", file)


def test_the_picture_of_an_input_has_no_type_3_font(tmp_path):
    (tmp_path / f"{CHINESE}.csv").write_text("x,y\n0,0\n1,0\n")
    done = cli("inspect", f"{CHINESE}.csv", "--radius", "2", "--picture", "picture.pdf", cwd=tmp_path)
    assert b"/Type3" not in (tmp_path / "picture.pdf").read_bytes()
    assert "Glyph" not in done.stderr


@pytest.mark.usefixtures("_with_a_chinese_font")
@pytest.mark.parametrize("kind", ["png", "pdf"])
def test_chinese_labels_get_an_installed_font(kind, capsys, caplog):
    figure = figure_with(CHINESE)
    figure.axes[0].set_ylabel("吞吐量")
    with caplog.at_level(logging.WARNING):
        assert b"LastResort" not in saved(figure, kind)
    assert (capsys.readouterr().err, caplog.text) == ("", "")
    chinese, latin = figure.legends[0].get_texts()
    assert chinese.get_fontfamily()[:-1] == latin.get_fontfamily() == matplotlib.rcParams["font.family"]


@pytest.mark.usefixtures("_with_a_chinese_font")
def test_a_font_that_is_not_truetype_is_drawn_as_outlines(monkeypatch):
    monkeypatch.setattr(fonts, "_is_truetype", lambda path: "DejaVu" in path)
    assert not font_names(saved(figure_with(CHINESE), "pdf"))


def test_characters_that_no_font_has_get_one_message(capsys, monkeypatch):
    monkeypatch.setattr(fonts, "_reported", set())
    for kind in ("png", "pdf"):
        saved(figure_with(IN_NO_FONT), kind)
    (message,) = capsys.readouterr().err.splitlines()
    assert f'"{IN_NO_FONT}"' in message and "Install a font" in message


def test_a_table_says_how_to_typeset_chinese():
    chinese, latin = (Table("Means", ["Rule", "b"], [[label, "1"]], 1).latex() for label in (CHINESE, "Müller α"))
    assert re.search("^% .*XeLaTeX.*ctex", chinese, re.MULTILINE)
    assert "XeLaTeX" not in latin
