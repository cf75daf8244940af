"""SVG, PNG, DOT and the web page."""

import itertools
import shutil
import sys
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest

from fasttree.data.schema import ColumnType, Kind, Schema
from fasttree.export.html import MAX_RULES, to_html
from fasttree.export.pictures.dot import to_dot
from fasttree.export.pictures.picture import plot, to_png, to_svg
from tests.oracles.databases import run_program
from tests.oracles.random_trees import AWKWARD, SCRIPT, Node, Split, build_model, random_root, staircase_root

SHOWN = ['"q"', "50%", "=1+1", "O'Brien", "a,b", "a\\", "'b&\\nc'", "青绿", "&lt;"]


def fan(categories, name="<i>色泽", classes=("<b>&\"'", "好瓜")):
    """One branch for each category."""
    children = [Node(weights=(code % 2, 1 + code % 3)) for code in range(len(categories))]
    root = Node(Split(0, branches={code: code for code in range(len(categories))}), children, multiway=True)
    return build_model(root, Schema((ColumnType(Kind.CATEGORY, categories),), (name,)), classes)


def texts(picture):
    return [element.text for element in ElementTree.fromstring(picture).findall(".//{*}text")]


def test_users_text_stays_text_in_svg():
    picture = to_svg(fan((*AWKWARD, "&lt;", "\x00\ufffe")))
    assert {"<i>色泽", "<b>&\"'", "好瓜", *(f"= {words}" for words in SHOWN)} <= set(texts(picture))
    assert "<script" not in picture


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_users_text_as_it_is():
    source = to_dot(fan((*AWKWARD, "&lt;")))
    drawn = run_program(["dot", "-Tsvg"], input=source.encode(), capture_output=True).stdout
    assert {"<i>色泽", "好瓜", *(f"= {words}" for words in [*SHOWN, SCRIPT])} <= set(texts(drawn))


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
@pytest.mark.parametrize("letter", ["x", "&", "\\", "好"])
def test_graphviz_draws_a_label_of_any_length(letter):
    source = to_dot(fan(("a", letter * 20_000), name=letter * 20_000, classes=("no", "yes")))
    drawn = run_program(["dot", "-Tsvg"], input=source.encode(), capture_output=True).stdout
    assert "".join(texts(drawn)).count(letter * 20_000) == 2


@pytest.mark.parametrize("seed", range(6))
def test_boxes_do_not_overlap_or_leave_the_picture(seed):
    model = build_model(random_root(seed, "learned", 25), classes=None if seed % 2 else ("a", "b", "c"))
    picture = ElementTree.fromstring(to_svg(model, max_leaves=None))
    frames = [rect for rect in picture.findall("{*}rect") if rect.get("stroke")]
    assert len(frames) == model.tree.n_nodes
    starts = np.array([[float(frame.get(key)) for key in "xy"] for frame in frames])
    ends = starts + [[float(frame.get(key)) for key in ("width", "height")] for frame in frames]
    assert starts.min() > 0
    assert (ends < [float(picture.get("width")), float(picture.get("height"))]).all()
    for one, other in itertools.combinations(range(len(frames)), 2):
        assert (ends[one] < starts[other]).any() or (ends[other] < starts[one]).any()


def test_a_large_tree_shows_its_top_and_says_what_is_folded():
    deep = build_model(staircase_root(20_000))
    assert "19,986 leaves folded" in texts(to_svg(deep))
    assert to_dot(deep).count(" -> ") == 40_000
    words = texts(to_svg(fan(tuple(f"c{code}" for code in range(500)))))
    assert {"493 branches", "The top of a tree of 500 leaves. Dashed boxes are folded."} <= set(words)


def test_classes_beyond_the_colours_share_one():
    model = build_model(Node(weights=tuple(range(1, 11))), classes=tuple("abcdefghij"))
    assert texts(to_svg(model))[:8] == [*"defghij", "3 other classes"]


def keep_only_fonts(monkeypatch, *families):
    import resvg_py

    paths = [
        run_program(["fc-match", "--format=%{file}", family], capture_output=True, text=True).stdout
        for family in families
    ]
    render = partial(resvg_py.svg_to_bytes, skip_system_fonts=True, font_files=paths)
    monkeypatch.setattr(resvg_py, "svg_to_bytes", render)


def test_png_draws_chinese_in_the_systems_font():
    # Absent glyphs would be drawn alike, as boxes or as nothing.
    assert to_png(fan(("青绿", "乌黑"))) != to_png(fan(("浅白", "蜷缩")))


def test_png_needs_only_a_font_that_has_its_labels(monkeypatch):
    keep_only_fonts(monkeypatch, "DejaVu Sans")
    assert to_png(fan(("né", "да"), "x", ("a", "b"))) != to_png(fan(("nè", "ад"), "x", ("a", "b")))


@pytest.mark.parametrize(("families", "named"), [(["DejaVu Sans"], "draw '= 青绿'"), ([], "none was found")])
def test_png_without_a_font_says_what_to_install(monkeypatch, tmp_path, families, named):
    keep_only_fonts(monkeypatch, *families)
    (path := tmp_path / "tree.png").write_text("earlier")
    with pytest.raises(ValueError, match=f"{named}.*fonts-noto-cjk"):
        plot(fan(("青绿", "b"), "x", ("a", "b")), path)
    assert path.read_text() == "earlier"


def test_png_finds_an_empty_box_wherever_it_stands_in_a_label(monkeypatch):
    keep_only_fonts(monkeypatch, "Noto Sans CJK JP")
    for n_letters in range(12):
        label = "il1W.xé口□t,r"[:n_letters]
        to_png(fan((label + "é", "b")))
        with pytest.raises(ValueError, match="No font"):
            to_png(fan((label + "\U00013000x", "b")))


@pytest.mark.parametrize("module", ["resvg_py", "PIL"])
def test_png_without_its_extra_says_what_to_install(monkeypatch, tmp_path, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ValueError, match=r"pip install 'fasttree\[png\]'"):
        plot(fan(("a", "b")), tmp_path / "tree.png")
    plot(fan(("a", "b")), tmp_path / "tree.svg")


def test_plot_picks_the_format_by_the_suffix(tmp_path):
    model = fan(("a", "b"))
    plot(model, tmp_path / "tree.PNG")
    plot(model, str(tmp_path / "tree.svg"))
    assert (tmp_path / "tree.PNG").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "tree.svg").read_text(encoding="utf-8") == to_svg(model)
    with pytest.raises(ValueError, match=r"\.svg or \.png"):
        plot(model, tmp_path / "tree.gif")
    assert len(list(tmp_path.iterdir())) == 2


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, which must raise no error and fetch nothing."""
    page, path, errors, requests = browser.new_page(), tmp_path / "tree.html", [], set()
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.add(request.url))

    def show(html):
        path.write_text(html, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert (errors, requests) == ([], {path.as_uri()})


def test_the_pages_tree_folds_and_unfolds(show):
    page = show(to_html(build_model(staircase_root(3))))
    lines = page.locator(".node")
    assert lines.count() == 7
    lines.nth(2).click()
    assert lines.locator(".condition").all_inner_texts() == ["all rows", "width <= 0.5", "width > 0.5"]
    lines.nth(2).press("Enter")
    assert lines.count() == 5
    page.click("#fold")
    assert lines.count() == 1
    page.click("#unfold")
    assert lines.count() == 3


def test_the_page_has_rules_importances_and_the_pruning_curve(show):
    model = build_model(staircase_root(3))
    curve = {"n_leaves": [4, 2, 1], "mean_error": [0.2, 0.1, 0.5], "standard_error": [0.02, 0.01, 0.03]}
    page = show(to_html(model, curve))
    assert page.locator("#rules td:first-child").all_inner_texts()[1] == "0.5 < width <= 1.5"
    assert page.locator("#importances td").all_inner_texts() == ["width", "100%", ""]
    heights = [float(point.split(",")[1]) for point in page.get_attribute("polyline", "points").split()]
    assert heights[0] < heights[2] < heights[1]
    assert show(to_html(model)).locator("#pruning").count() == 0


def test_users_text_stays_text_in_the_page(show):
    model = replace(fan((*AWKWARD, "<!--", "$title"), SCRIPT, (SCRIPT, "b")), target_name=SCRIPT)
    page = show(to_html(model))
    assert page.evaluate("window.hacked") is None
    assert page.locator("script").count() == 2
    assert page.inner_text("h1") == f"Decision tree for {SCRIPT}"
    assert page.locator(".condition").all_inner_texts()[-2:] == [f"{SCRIPT} = <!--", f"{SCRIPT} = $title"]


def test_a_very_deep_tree_and_a_single_leaf_open(show):
    page = show(to_html(build_model(staircase_root(20_000))))
    assert page.locator(".node").count() == 39
    assert page.locator("#rules tbody tr").count() == MAX_RULES
    curve = {"n_leaves": [1], "mean_error": [0.0], "standard_error": [0.0]}
    assert show(to_html(build_model(Node()), curve)).locator(".node").count() == 1
