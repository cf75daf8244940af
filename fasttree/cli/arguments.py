"""The commands and their flags."""

from __future__ import annotations

import argparse
from typing import NoReturn

import fasttree
from fasttree.cli.parameters import ALGORITHMS, HELP, add_parameter_flags, split_list
from fasttree.data.file_options import DATE_ORDERS, FileOptions

SHOW_FORMATS = ("text", "rules", "sql", "dot", "svg", "png", "html", "onnx")
_DATA_HELP = "a CSV, Parquet, .xlsx, JSON Lines or ARFF file, perhaps compressed; a folder; or - for a pipe"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fasttree: error: {message}. See '{self.prog} --help'.\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="fasttree",
        description="Exact decision trees, straight from a file.",
        epilog="To start: fasttree fit DATA --target NAME -o model.json",
    )
    parser.add_argument("--version", action="version", version=f"fasttree {fasttree.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, usage: str) -> argparse.ArgumentParser:
        added = commands.add_parser(
            name,
            help=summary,
            description=f"{summary.capitalize()}.",
            prog=f"fasttree {name}",
            usage=f"%(prog)s {usage} [options]",
            allow_abbrev=False,
        )
        if "MODEL" in usage.split("[")[0]:
            added.add_argument("model", metavar="MODEL", help="a model file, from fit -o")
        if "DATA" in usage:
            added.add_argument("data", metavar="DATA", help=_DATA_HELP)
            _add_file_flags(added, decides_kinds="--target" in usage)
        return added

    fit = command("fit", "grow and prune a tree, and describe it", "DATA --target NAME [-o MODEL]")
    _add_training_flags(fit, "the column to predict; repeat it for several at once")
    fit.add_argument("-o", "--output", metavar="MODEL", help="save the model to this JSON file")
    fit.add_argument("--algorithm", choices=ALGORITHMS, default="cart", help="default: cart")
    fit.add_argument(
        "--task", choices=("classification", "regression"), help="default: by the target's values"
    )
    fit.add_argument(
        "--group", metavar="NAME", help="hold out together the rows that share this column's value"
    )
    fit.add_argument("--time", metavar="NAME", help="score each fold on rows that are later by this column")
    fit.add_argument("--test", metavar="DATA", help="score the tree on this file")
    fit.add_argument(
        "--scheduler", metavar="ADDRESS", help="fit on a Dask cluster, whose workers read the files"
    )
    _add_json_flag(fit)
    add_parameter_flags(fit.add_argument_group("growing and pruning"))

    predict = command("predict", "write the answer for each row of a file, as CSV", "MODEL DATA [-o FILE]")
    _add_output_flag(predict)
    predict.add_argument("--proba", action="store_true", help="add each class's probability")
    _add_names_flag(predict, "--keep", "copy these columns of DATA, such as an identifier")
    predict.add_argument("--raw", action="store_true", help="put no apostrophe before text such as =1+1")

    evaluate = command("evaluate", "score a model on a file that has the target", "MODEL DATA")
    evaluate.add_argument(
        "--target",
        action="append",
        metavar="NAME",
        help="default: the column, or each, that the model was fitted on",
    )
    evaluate.add_argument(
        "--weight", metavar="NAME", help="default: the column that the model was fitted with"
    )
    _add_json_flag(evaluate)
    for streaming in (predict, evaluate):
        streaming.add_argument(
            "--jobs", dest="n_jobs", type=int, metavar="N", help="threads; default: every core"
        )

    show = command("show", "write a model as text, rules, SQL, ONNX, a picture or a page", "MODEL [-o FILE]")
    show.add_argument("--format", choices=SHOW_FORMATS, help="default: by the suffix of -o, or else text")
    show.add_argument("--dialect", metavar="NAME", help="of SQL: sqlite (the default), duckdb or postgres")
    show.add_argument("--max-leaves", type=int, metavar="N", help="show the best subtree of at most N leaves")
    show.add_argument(
        "--sql-output",
        choices=("prediction", "probability", "leaf"),
        help="what the SQL gives; the probability is that of the positive class",
    )
    show.add_argument("--by-lift", action="store_true", help="list the rules from the highest lift down")
    _add_output_flag(show)

    explain = command("explain", "give one row's tests, and each column's contribution", "MODEL DATA --row N")
    explain.add_argument("--row", type=int, required=True, metavar="N", help="1 is the first row of data")
    _add_json_flag(explain)

    for answering in (predict, evaluate, show, explain):
        answering.add_argument("--positive", metavar="CLASS", help=HELP["positive"])
        answering.add_argument("--threshold", type=float, metavar="P", help=HELP["threshold"])

    rank = command("rank", "order the columns by what each tells about the classes", "DATA --target NAME")
    _add_training_flags(rank, "the column of classes")
    _add_json_flag(rank)
    return parser


def file_options(arguments: argparse.Namespace) -> FileOptions:
    missing_values = arguments.missing_values
    return FileOptions(
        sep={"tab": "\t", "\\t": "\t", "space": " "}.get(arguments.sep, arguments.sep),
        header=arguments.header,
        encoding=arguments.encoding,
        sheet=arguments.sheet,
        decimal=arguments.decimal,
        date_order=arguments.date_order,
        missing_values=None if missing_values is None else tuple(missing_values),
        fold_case=getattr(arguments, "fold_case", None),
    )


def _add_training_flags(parser: argparse.ArgumentParser, target_help: str) -> None:
    parser.add_argument("--target", required=True, action="append", metavar="NAME", help=target_help)
    _add_names_flag(parser, "--ignore", "leave these columns out")
    _add_names_flag(parser, "--use", "keep these columns, though they look like identifiers")
    _add_names_flag(parser, "--categorical", "read these columns as categories, whatever they hold")
    _add_names_flag(parser, "--numeric", "read these columns as numbers, though they look like codes")
    parser.add_argument("--weight", metavar="NAME", help="the column that says how much each row counts")


def _add_file_flags(parser: argparse.ArgumentParser, decides_kinds: bool) -> None:
    add = parser.add_argument_group("reading the file (a message says when one is needed)").add_argument
    add("--sep", metavar="C", help="the separator: a character, tab or space")
    add("--header", action=argparse.BooleanOptionalAction, help="--no-header calls the columns c1, c2, …")
    add("--encoding", metavar="NAME", help="such as cp1252, gbk or utf-16; default: utf-8")
    add("--sheet", metavar="NAME", help="of a workbook; default: the first")
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--date-order", choices=DATE_ORDERS, help="of day, month and year")
    add("--missing-values", type=split_list, action="extend", metavar="A,B", help="cells that mean a blank")
    if decides_kinds:
        add("--fold-case", action="store_const", const=True, help="make Aa and aa one category")
        add("--keep-case", action="store_const", const=False, dest="fold_case", help="keep them apart")


def _add_names_flag(parser: argparse.ArgumentParser, flag: str, summary: str) -> None:
    parser.add_argument(flag, type=split_list, action="extend", default=[], metavar="A,B", help=summary)


def _add_output_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")


def _add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object instead")
