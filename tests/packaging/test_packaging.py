"""The project as its users get it, from outside the checkout."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from helpers import BUILD, ROOT, assert_close, blocks, columns, run

QUICK_BUILD = ["-DLOGIS_CUDA=OFF", "-DCMAKE_CXX_FLAGS_RELEASE=-O0 -DNDEBUG"]  # also tests a build with no toolkit


def clean_environment(**more):
    return {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "LD_LIBRARY_PATH")} | more


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """The archive that CPack makes, unpacked somewhere else."""
    folder = tmp_path_factory.mktemp("archive")
    run("--config", BUILD / "CPackConfig.cmake", "-B", folder / "made", program="cpack", cwd=folder)
    run("-xf", next((folder / "made").glob("*.tar.gz")), "--strip-components=1", "-C", folder, program="tar")
    shutil.rmtree(folder / "made")
    return folder


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(
        ROOT, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "build", "build-*", "__pycache__")
    )
    for words in "init -q -b main", "add .", "-c user.name=test -c user.email=test@example.com commit -qm snapshot":
        run(*words.split(), program="git", cwd=folder)
    return folder


def build_example(cmake_text, *flags):
    Path("main.cpp").write_text(blocks("docs/library.md", "cpp")[0])
    Path("CMakeLists.txt").write_text(cmake_text)
    run("-G", "Ninja", "-B", "out", "-DCMAKE_BUILD_TYPE=Release", *flags, program="cmake")
    run("--build", "out", program="cmake")
    return run(program="out/app", env=clean_environment()).stdout


def test_the_archive_stands_alone_and_the_library_exports_only_its_api(prefix):
    needed = run(prefix / "bin/logis", program="ldd", env=clean_environment()).stdout
    assert str(ROOT) not in needed
    assert "not found" not in needed
    library = next(prefix.glob("lib*/liblogis.so"))
    assert not re.search("arrow|cublas|libcuda", run(library, program="ldd").stdout)
    symbols = run(
        "--dynamic", "--defined-only", "--demangle", "--format=just-symbols", library, program="nm"
    ).stdout.splitlines()
    assert len(symbols) > 40
    assert [
        s for s in symbols if not re.match(r"(typeinfo (name )?for |vtable for )?logis(_|::(?!host|kernels))", s)
    ] == []


def test_one_model_gives_the_same_predictions_through_all_four_interfaces(prefix):
    import logis

    from_cpp = build_example(blocks("docs/library.md", "cmake")[0], f"-DCMAKE_PREFIX_PATH={prefix}")
    Path("main.c").write_text(blocks("docs/library.md", "c")[0])
    environment = clean_environment(PKG_CONFIG_PATH=str(next(prefix.glob("lib*/pkgconfig"))))
    flags = shlex.split(run("--cflags", "--libs", "logis", program="pkg-config", env=environment).stdout)
    run(
        "-std=c99",
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        "main.c",
        *flags,
        f"-Wl,-rpath,{next(prefix.glob('lib*'))}",
        program="cc",
    )
    from_c = run(program="./a.out", env=environment).stdout

    from_python = logis.BayesianLogisticRegression.load("doses.logis").predict_proba([[2.5], [6.0]])[:, 1]
    from_command = columns(
        run("predict", "doses.logis", "-", stdin=b"dose\n2.5\n6\n", program=prefix / "bin/logis").stdout
    )["p"]
    for found in re.findall(r"p = (\S+)", from_cpp), re.findall(r"p = (\S+)", from_c), from_command:
        assert_close(found, from_python, rtol=1e-8)


def test_fetch_content_builds_the_library_from_a_git_url(repository):
    project = blocks("docs/library.md", "cmake")[0].replace(
        "find_package(logis REQUIRED)", blocks("docs/library.md", "cmake")[1]
    )
    assert "p = 0." in build_example(project, f"-DLOGIS_URL=file://{repository}", *QUICK_BUILD)


def assert_needs_only_the_c_and_cpp_runtimes(environment):
    binaries = [*environment.glob("lib/*/site-packages/logis/*.so*"), *environment.glob("lib/*/*/logis_command/logis")]
    assert len(binaries) == 3
    for binary in binaries:
        for name, path in re.findall(r"(\S+) => (\S+)", run(binary, program="ldd", env=clean_environment()).stdout):
            is_runtime = re.match(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so", name)
            assert is_runtime or path.startswith(str(environment)) or name.startswith(("libarrow", "libparquet"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_new_virtual_environment_fits_and_predicts(repository, source):
    run("-m", "venv", "venv", program=sys.executable)
    python = Path("venv/bin/python").absolute()
    environment = clean_environment(SKBUILD_CMAKE_ARGS=";".join(QUICK_BUILD))
    package = f"git+file://{repository}"
    if source == "wheel":
        run(sys.executable, ".", program=repository / "cmake/wheel.sh", env=environment)
        package = next(Path().glob("logis-*manylinux*.whl"))
    run("-m", "pip", "install", "--no-compile", package, program=python, env=environment)
    assert next(Path("venv").glob("lib/*/site-packages/logis/py.typed"))
    script = "import logis; model = logis.BayesianLogisticRegression()\n"
    script += "print(model.fit([[0], [1], [2], [3]], [0, 0, 1, 1]).predict([[-1], [4]]))"
    assert run("-c", script, program=python, env=environment).stdout == "[0 1]\n"

    command = Path("venv/bin/logis").absolute()
    Path("data.csv").write_text("x,y\n0,0\n1,1\n2,0\n3,1\n4,1\n")
    run("fit", "data.csv", "--target", "y", "-o", "model", program=command, env=environment)
    assert len(columns(run("predict", "model", "data.csv", program=command, env=environment).stdout)["p"]) == 5
    if source == "wheel":
        assert_needs_only_the_c_and_cpp_runtimes(Path("venv").absolute())
