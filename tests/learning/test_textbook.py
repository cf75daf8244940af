"""The numbers and trees that Quinlan, Li Hang and Zhou Zhihua give for the tables in examples/."""

import numpy as np
import pytest

import fasttree
from fasttree import C45Classifier, CARTRegressor, ID3Classifier

PRINTED = 0.0006  # the books give three decimals


@pytest.fixture
def read(examples):
    def read_example(name):
        table = fasttree.read_table(examples / f"{name}.csv")
        return table.drop_columns(table.column_names[-1]), table.columns[-1]

    return read_example


def leaves_of(model):
    """Each leaf's path, with the weight of the last class and then of the first."""
    tree, splits, paths = model.tree_, model.tree_.splits, {0: ""}
    for node in np.flatnonzero(~tree.is_leaf):
        column = splits.column[node]
        name, categories = model.schema_.name(column), model.schema_.types[column].categories
        codes = splits.category_code[slice(*splits.category_start[node : node + 2])]
        cut = f"{splits.threshold[node]:g}"
        tests = [f"={categories[code]}".lower() for code in codes] or [f"<={cut}", f">{cut}"]
        for branch, test in enumerate(tests):
            paths[tree.first_child[node] + branch] = f"{paths[node]} {name}{test}".strip()
    weights = tree.class_weights().round(3)
    return {paths[node]: tuple(weights[node, ::-1].tolist()) for node in np.flatnonzero(tree.is_leaf)}


RANKS = {  # entropy, Gini, and each column's gain, split information, ratio and Gini index
    "dating": (0.971, 0.480, {
        "年龄": (0.083, 1.585, 0.052, 0.427), "工作": (0.324, 0.918, 0.352, 0.320),
        "有房": (0.420, 0.971, 0.433, 0.267), "颜值": (0.363, 1.566, 0.232, 0.284)}),
    "weather": (0.940, 0.459, {
        "outlook": (0.247, 1.577, 0.156, 0.343), "temperature": (0.029, 1.557, 0.019, 0.440),
        "humidity": (0.152, 1.000, 0.152, 0.367), "windy": (0.048, 0.985, 0.049, 0.429)}),
    "weather_numeric": (0.940, 0.459, {
        "temperature": (0.113, 0.371, 0.305, 0.396), "humidity": (0.102, 0.940, 0.109, 0.394)}),
    "watermelon_3": (0.998, 0.498, {
        "色泽": (0.108, 1.580, 0.068, 0.427), "根蒂": (0.143, 1.402, 0.102, 0.422),
        "敲声": (0.141, 1.333, 0.106, 0.424), "纹理": (0.381, 1.447, 0.263, 0.277),
        "脐部": (0.289, 1.549, 0.187, 0.345), "触感": (0.006, 0.874, 0.007, 0.494),
        "密度": (0.262, 0.787, 0.333, 0.362), "含糖率": (0.349, 0.874, 0.400, 0.314)}),
    "watermelon_2_train": (1.000, 0.500, {
        "色泽": (0.275, 1.522, 0.181, 0.350), "根蒂": (0.115, 1.361, 0.084, 0.440),
        "敲声": (0.174, 1.295, 0.134, 0.400), "触感": (0.000, 0.971, 0.000, 0.500)}),
    "watermelon_2_alpha": (0.998, 0.498, {
        "色泽": (0.252, 1.954, 0.129), "根蒂": (0.171, 1.784, 0.096), "敲声": (0.145, 1.757, 0.082),
        "纹理": (0.424, 1.851, 0.229), "脐部": (0.289, 1.873, 0.154), "触感": (0.006, 1.333, 0.004)}),
}  # fmt: skip


@pytest.mark.parametrize("name", RANKS)
def test_gains_ratios_and_gini(read, name):
    X, y = read(name)
    entropy, gini, expected = RANKS[name]
    assert (fasttree.entropy(y), fasttree.gini(y)) == pytest.approx((entropy, gini), abs=PRINTED)
    ranks = {rank.column: rank for rank in fasttree.rank_columns(X, y)}
    assert (np.diff([rank.gain for rank in ranks.values()]) < 1e-12).all()
    for column, values in expected.items():
        rank = ranks[column]
        found = (rank.gain, rank.split_info, rank.gain_ratio, rank.gini)
        assert found[: len(values)] == pytest.approx(values, abs=PRINTED)
        assert rank.conditional_entropy == pytest.approx(entropy - values[0], abs=2 * PRINTED)


def test_ranks_give_the_cut(read):
    thresholds = {rank.column: rank.threshold for rank in fasttree.rank_columns(*read("weather_numeric"))}
    assert thresholds == {"outlook": None, "temperature": 84, "humidity": 82.5, "windy": None}


WEATHER = {"outlook=overcast": (4, 0), "outlook=rain windy=true": (0, 2), "outlook=rain windy=false": (3, 0)}
MELON = {"纹理=稍糊 触感=硬滑": (0, 4), "纹理=稍糊 触感=软粘": (1, 0), "纹理=模糊": (0, 3)}
TREES = {
    "dating": {"有房=是": (6, 0), "有房=否 工作=是": (3, 0), "有房=否 工作=否": (0, 6)},
    "weather": WEATHER | {"outlook=sunny humidity=high": (0, 3), "outlook=sunny humidity=normal": (2, 0)},
    "weather_numeric": WEATHER
    | {"outlook=sunny humidity>77.5": (0, 3), "outlook=sunny humidity<=77.5": (2, 0)},
    "watermelon_2": MELON
    | {
        "纹理=清晰 根蒂=蜷缩": (5, 0),
        "纹理=清晰 根蒂=硬挺": (0, 1),
        "纹理=清晰 根蒂=稍蜷 色泽=青绿": (1, 0),
        "纹理=清晰 根蒂=稍蜷 色泽=乌黑 触感=硬滑": (1, 0),
        "纹理=清晰 根蒂=稍蜷 色泽=乌黑 触感=软粘": (0, 1),
    },
    "watermelon_3": MELON | {"纹理=清晰 密度<=0.3815": (0, 2), "纹理=清晰 密度>0.3815": (7, 0)},
    "watermelon_3_alpha": {
        "含糖率<=0.126": (0, 5),
        "含糖率>0.126 密度<=0.3815": (0, 2),
        "含糖率>0.126 密度>0.3815 含糖率>0.2045": (7, 0),
        "含糖率>0.126 密度>0.3815 含糖率<=0.2045 密度<=0.56": (1, 0),
        "含糖率>0.126 密度>0.3815 含糖率<=0.2045 密度>0.56": (0, 2),
    },
    "watermelon_2_alpha": {
        "纹理=清晰 根蒂=蜷缩": (5, 0),
        "纹理=清晰 根蒂=硬挺": (0, 0.467),
        "纹理=清晰 根蒂=稍蜷 色泽=青绿": (1, 0),
        "纹理=清晰 根蒂=稍蜷 色泽=乌黑 触感=硬滑": (0.467, 0),
        "纹理=清晰 根蒂=稍蜷 色泽=乌黑 触感=软粘": (0, 1),
        "纹理=稍糊 敲声=沉闷": (0, 3),
        "纹理=稍糊 敲声=清脆": (0, 0.333),
        "纹理=稍糊 敲声=浊响 脐部=凹陷": (0, 1),
        "纹理=稍糊 敲声=浊响 脐部=稍凹": (1.333, 0),
        "纹理=模糊 色泽=青绿": (0, 0.2),
        "纹理=模糊 色泽=乌黑": (0.2, 0),
        "纹理=模糊 色泽=浅白": (0, 3),
    },
}


@pytest.mark.parametrize("name", TREES)
def test_gain_trees(read, name):
    assert leaves_of(ID3Classifier().fit(*read(name))) == TREES[name]


@pytest.mark.parametrize("name", ["dating", "weather", "weather_numeric", "watermelon_3_alpha"])
def test_ratio_trees(read, name):
    assert leaves_of(C45Classifier(textbook=True).fit(*read(name))) == TREES[name]


@pytest.mark.parametrize(
    ("name", "above_average_gain", "start"),
    [
        ("weather_numeric", False, "temperature>84"),
        ("watermelon_3", True, "含糖率<=0.126"),
        ("watermelon_2", True, "纹理=清晰 触感=硬滑"),
    ],
)
def test_where_the_ratio_parts_from_the_gain(read, name, above_average_gain, start):
    model = C45Classifier(textbook=True, above_average_gain=above_average_gain).fit(*read(name))
    assert start in leaves_of(model)


def test_an_empty_branch_answers_as_its_parent(read):
    X, y = read("watermelon_2")
    row = X.slice(0, 1).to_pandas().assign(纹理="清晰", 根蒂="稍蜷", 色泽="浅白")
    assert ID3Classifier().fit(X, y).predict_proba(row)[0] == pytest.approx([1 / 3, 2 / 3])


@pytest.mark.parametrize(("epsilon", "n_leaves"), [(0.419, 3), (0.421, 1)])
def test_epsilon_stops_a_split_of_less_gain(read, epsilon, n_leaves):
    assert ID3Classifier(min_gain=epsilon).fit(*read("dating")).get_n_leaves() == n_leaves


@pytest.mark.parametrize(("alpha", "n_leaves"), [(7.28, 3), (7.29, 1)])
def test_loss_pruning_finds_the_least_loss(read, alpha, n_leaves):
    assert ID3Classifier(ccp_alpha=alpha / 15).fit(*read("dating")).get_n_leaves() == n_leaves


@pytest.mark.parametrize(
    ("prune", "n_right", "n_leaves"), [(None, 3, 8), ("early-stop", 5, 3), ("reduced-error", 5, 5)]
)
def test_pruning_against_validation_rows(read, prune, n_right, n_leaves):
    """The book's leaf counts of 11, 3 and 7 include branches that no row takes."""
    (X, y), (X_val, y_val) = read("watermelon_2_train"), read("watermelon_2_validation")
    X = X.select(["脐部", "色泽", "根蒂", "敲声", "纹理", "触感"])
    y, y_val = (np.array(labels) == "否" for labels in (y, y_val))  # the book gives ties to 是
    validation = {"X_val": X_val, "y_val": y_val} if prune else {}
    model = ID3Classifier(prune=prune).fit(X, y, **validation)
    assert model.score(X_val, y_val) == pytest.approx(n_right / 7)
    assert model.get_n_leaves() == n_leaves


@pytest.mark.parametrize(
    ("name", "cuts", "leaves"),
    [
        ("lihang_regression_5_2", [5.5, 3.5, 7.5], [4.720, 5.570, 7.475, 8.643]),
        ("lihang_regression_8_2", [6.5, 3.5, 8.5], [5.723, 6.750, 8.800, 9.025]),
    ],
)
def test_regression_trees(read, name, cuts, leaves):
    tree = CARTRegressor(max_depth=2).fit(*read(name)).tree_
    assert tree.splits.threshold[:3].tolist() == cuts
    assert tree.value[3:] == pytest.approx(leaves, abs=PRINTED)


@pytest.mark.parametrize("n_cuts", range(1, 6))
def test_best_first_order(read, n_cuts):
    tree = CARTRegressor(max_leaf_nodes=n_cuts + 1).fit(*read("lihang_regression_5_2")).tree_
    assert set(tree.splits.threshold[~tree.is_leaf]) == set([5.5, 7.5, 3.5, 6.5, 8.5][:n_cuts])


def test_stumps_on_residuals(read):
    X, y = read("lihang_regression_8_2")
    residuals = np.array(y)
    for cut, error in zip(
        [6.5, 3.5, 6.5, 4.5, 6.5, 2.5], [1.930, 0.801, 0.478, 0.306, 0.229, 0.172], strict=True
    ):
        stump = CARTRegressor(max_depth=1).fit(X, residuals)
        residuals = residuals - stump.predict(X)
        assert (stump.tree_.splits.threshold[0], residuals @ residuals) == pytest.approx(
            (cut, error), abs=PRINTED
        )
