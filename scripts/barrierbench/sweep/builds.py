"""The binaries that a sweep compares, compiling those that the config only describes."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from barrierbench.binary import DATA_FOLDER, Binary
from barrierbench.errors import Failure, Refusal, blaming, say
from barrierbench.sweep.config import BuildRecipe

# By name. A sweep with no [[build]] has one, whose name is empty.
Builds = dict[str, Binary]


def source_of(recipe: BuildRecipe) -> Path:
    pointer = DATA_FOLDER / "source-path"
    source = recipe.source or (Path(pointer.read_text()) if pointer.exists() else None)
    if source is None or not (source / "CMakeLists.txt").exists():
        raise Refusal("key 'source' must name a barrierbench source tree to compile")
    return source


def check_recipes(recipes: Sequence[BuildRecipe]) -> None:
    names = [recipe.name for recipe in recipes]
    for recipe in recipes:
        with blaming(f"build '{recipe.name}'"):
            if names.count(recipe.name) > 1:
                raise Refusal("key 'name' is the same for two builds")
            if recipe.binary:
                with blaming("key 'binary'"):
                    Binary(recipe.binary).names("barrier")
                continue
            source_of(recipe)
            if recipe.compiler and not shutil.which(recipe.compiler):
                raise Refusal(f"key 'compiler': '{recipe.compiler}' is not on PATH")
            if not shutil.which("cmake"):
                raise Refusal(
                    "compiling it needs cmake, which is not on PATH; on Debian, install cmake"
                )


def matching_cxx(compiler: str) -> str | None:
    """It does the linking, which flags such as -flto must reach too."""
    path = Path(compiler or "cc")
    for c_name, cxx_name in (("clang", "clang++"), ("gcc", "g++"), ("cc", "c++")):
        if c_name in path.name:
            return shutil.which(str(path.with_name(path.name.replace(c_name, cxx_name, 1))))
    return None


def compiled(recipe: BuildRecipe, folder: Path) -> Path:
    """Kept once made, so that a resume measures the same code whatever the source has become."""
    key = hashlib.sha256(f"{recipe.compiler}\0{recipe.flags}\0{recipe.source}".encode())
    binary = folder.absolute() / "builds" / key.hexdigest()[:12] / "barrierbench"
    if binary.exists():
        return binary
    say(f"compiling the build '{recipe.name}'")
    tree = binary.with_name("tree")
    configure = ["-S", str(source_of(recipe)), "-B", str(tree), f"-DCMAKE_C_FLAGS={recipe.flags}"]
    configure.append("-DBARRIERBENCH_ALL_KERNELS=ON")
    if recipe.compiler:
        configure.append(f"-DCMAKE_C_COMPILER={shutil.which(recipe.compiler)}")
    if linker := matching_cxx(recipe.compiler):
        configure += [f"-DCMAKE_CXX_COMPILER={linker}", f"-DCMAKE_EXE_LINKER_FLAGS={recipe.flags}"]
    jobs = str(len(os.sched_getaffinity(0)))
    build = ["--build", str(tree), "--target", "barrierbench", "--parallel", jobs]
    try:
        for arguments in (configure, build):
            done = subprocess.run(
                ["cmake", *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            if done.returncode != 0:
                output = done.stdout.decode(errors="replace")[-3000:]
                raise Failure(f"the build '{recipe.name}' does not compile:\n{output}")
        (tree / "barrierbench").replace(binary)
    finally:
        shutil.rmtree(tree, ignore_errors=True)
    return binary


def stand_ins(recipes: Sequence[BuildRecipe], own: Binary) -> Builds:
    """Enough to plan with: this binary takes the place of those not yet compiled."""
    builds = {recipe.name: Binary(recipe.binary or own.path, own.plug_ins) for recipe in recipes}
    return builds or {"": own}


def make_builds(recipes: Sequence[BuildRecipe], own: Binary, folder: Path) -> Builds:
    builds = {
        recipe.name: Binary(recipe.binary or compiled(recipe, folder), own.plug_ins)
        for recipe in recipes
    }
    # Now, since a compiler would disturb the measurements, and a fleet's machines may have none.
    return {name: build.completed() for name, build in (builds or {"": own}).items()}
