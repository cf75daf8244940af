"""Builds the kernels. FASTTREE_CHECKED=1 turns Cython's bounds checks on."""

import os
import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("fasttree", "_kernels")
CHECKED = os.environ.get("FASTTREE_CHECKED") == "1"
BUILD = Path("build", "checked" if CHECKED else "release")
# A fused multiply-add rounds differently, and the tree must not depend on the processor.
FLAGS = ["/O2", "/fp:precise"] if sys.platform == "win32" else ["-O3", "-g0", "-ffp-contract=off"]

extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[numpy.get_include(), KERNELS.as_posix()],
        depends=[header.as_posix() for header in KERNELS.glob("*/*.h")],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        extra_compile_args=FLAGS,
    )
    for source in sorted(KERNELS.glob("*/*.pyx"))
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir=str(BUILD),
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build": {"build_base": str(BUILD)}, "build_ext": {"parallel": os.cpu_count()}},
)
