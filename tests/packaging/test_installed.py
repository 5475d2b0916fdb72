"""A fresh clone is built, installed and packaged, and then deleted."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from plug_in_builds import ROOT, YOUNG_CARD
from sweeps import SMALL

pytestmark = pytest.mark.suite("package")

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(mine C)
{finding}
add_library(mine MODULE mine.c)
target_link_libraries(mine PRIVATE barrierbench::plug_in)
add_custom_target(verify ALL
  barrierbench::barrierbench verify --load $<TARGET_FILE:mine> --time 1ms)
"""
# The build lies as the suites' builds do within their source, so that ccache has its objects.
FETCHING = """
include(FetchContent)
FetchContent_Declare(barrierbench GIT_REPOSITORY {url} GIT_TAG main
  SOURCE_DIR {folder}/fetched BINARY_DIR {folder}/fetched/build-test/fetched
  PATCH_COMMAND mkdir -p build-test/fetched)
FetchContent_MakeAvailable(barrierbench)
"""
CONFIGURING = "-DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++ -DBARRIERBENCH_WERROR=${CI:-OFF}"

EVERY_COMMAND = """
cc -shared mine.c -o mine.so $(pkg-config --cflags --libs barrierbench)
barrierbench list --load mine.so | grep young-card
barrierbench doctor
barrierbench complete | grep -Fx "$(command -v barrierbench)"
barrierbench run --load mine.so --workload field --code-offset 16 --time 1ms | grep old-value
barrierbench verify --load mine.so --time 1ms
barrierbench run --barrier rc-plain --workload tree --impl c --time 1ms | grep freed
barrierbench atomics --time 1ms --benchmark_filter=locked-add/latency/private
barrierbench bulk --time 1ms --benchmark_filter=satb-range
barrierbench explain --barrier card --workload field --time 1ms | grep '[*] .* bb_asm_card_mark '
echo 'class Mine { public static void main(String[] words) { "a b".split(" "); } }' >Mine.java
javac Mine.java
barrierbench record --out mine.trace --once -- java -cp . Mine
barrierbench profile mine.trace --csv - | grep '^stores,[1-9]'
barrierbench jvm --part time --rounds 1 -- java -Xmx64m -cp . Mine | grep parallel-cond
barrierbench sweep quick --dry-run
barrierbench sweep small.toml --out out
barrierbench report out --out report
grep 'dirty the card' report/report.html
barrierbench ab card mine.so --workload field --round-time 1ms --time 1ms | grep Answer
barrierbench rank out
barrierbench compare out out/results.csv --csv changes.csv || test -s changes.csv
echo "class Empty {}" >Empty.java
barrierbench record --out empty.trace --once --size 100K -- javac -J-XX:+UseG1GC Empty.java
barrierbench profile empty.trace | grep "young to young"
barrierbench --trace javac,empty.trace --load mine.so --time 1ms --csv replays.csv
test "$(grep -cE 'young-card.*,(ok|noisy),' replays.csv)" = 2
barrierbench jvm --gc parallel --workload field --rounds 1 --time 1ms | grep agrees
barrierbench tuning --part placement --barrier card --time 1ms
"""


def shell(script, folder, **variables):
    done = subprocess.run(
        ["bash", "-exc", script],
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """Of the files as they stand, committed or not."""
    folder = tmp_path_factory.mktemp("origin")
    ignored = shutil.ignore_patterns("build", "build-*", ".git", "__pycache__")
    shutil.copytree(ROOT, folder, ignore=ignored, dirs_exist_ok=True)
    shell("git init -qb main; git add .; git -c user.name=t -c user.email=t commit -qm t", folder)
    return folder.as_uri()


@pytest.fixture(scope="module")
def products(url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("products")
    script = f"""
        git clone -q {url} clone
        cmake -S clone --preset default -B clone/build-test/clone {CONFIGURING}
        cmake --build clone/build-test/clone --parallel $(nproc)
        clone/build-test/clone/barrierbench sweep --list
        cmake --install clone/build-test/clone --prefix $PWD/first
        cpack --config clone/build-test/clone/CPackConfig.cmake -B packed
        mv packed/*.deb product.deb
        mv first prefix
        rm -rf clone packed
        dpkg-deb --extract product.deb unpacked
    """
    shell(script, folder, CCACHE_BASEDIR=folder / "clone")
    return folder


@pytest.fixture
def workplace(tmp_path):
    (tmp_path / "mine.c").write_text(YOUNG_CARD)
    (tmp_path / "small.toml").write_text(SMALL)
    return tmp_path


def finding(prefix):
    (description,) = prefix.rglob("barrierbench.pc")
    return {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "PKG_CONFIG_PATH": description.parent}


@pytest.mark.parametrize("prefix", ["prefix", "unpacked/usr"])
def test_every_command_works_with_the_checkout_gone(products, workplace, prefix):
    shell(EVERY_COMMAND, workplace, **finding(products / prefix))
    usage = shell("barrierbench --help", workplace, **finding(products / prefix)).split("\n\n")[1]
    for command in re.findall(r"^  barrierbench \[?(\w+)", usage, re.M):
        assert f"\nbarrierbench {command}" in EVERY_COMMAND
    texts = [path for path in (products / prefix).rglob("*") if path.suffix in (".pc", ".cmake")]
    assert texts and not any(str(products) in path.read_text() for path in texts)


def test_the_package_depends_on_all_that_it_links_and_imports(products):
    depends = shell("dpkg-deb --field product.deb Depends", products)
    named = {item.split()[0] for item in depends.split(",")}
    for library in re.findall(r"NEEDED +(\S+)", shell("objdump -p unpacked/usr/bin/*", products)):
        owners = shell(f"dpkg --search '*/{library}'", products)
        assert named & set(re.findall(r"^([^:]+):", owners, re.M)), library
    for path in (products / "unpacked").rglob("*.py"):
        for module in re.findall(r"^(?:import|from) (\w+)", path.read_text(), re.M):
            if Path("/usr/lib/python3/dist-packages", module).is_dir():
                assert f"python3-{module}" in named
    shell("apt-get --simulate --no-install-recommends install ./product.deb", products)


def test_find_package_builds_a_plug_in(products, workplace):
    found = PROJECT.format(finding="find_package(barrierbench 0.1 REQUIRED)")
    (workplace / "CMakeLists.txt").write_text(found)
    script = f"cmake -B build -DCMAKE_PREFIX_PATH={products}/prefix; cmake --build build"
    assert re.search(r"ok +young-card", shell(script, workplace))


def test_fetch_content_builds_a_plug_in(url, workplace):
    fetched = PROJECT.format(finding=FETCHING.format(url=url, folder=workplace))
    (workplace / "CMakeLists.txt").write_text(fetched)
    script = f"""
        cmake -B build {CONFIGURING} -DCMAKE_RUNTIME_OUTPUT_DIRECTORY=$PWD/bin
        cmake --build build --parallel $(nproc)
        fetched/build-test/fetched/barrierbench sweep small.toml --load build/libmine.so --dry-run
        fetched/build-test/fetched/barrierbench --trace javac --load build/libmine.so --time 1ms
        echo 'class Mine {{ public static void main(String[] words) {{}} }}' >Mine.java
        javac Mine.java
        fetched/build-test/fetched/barrierbench record --out mine.trace --once -- java -cp . Mine
        test -s mine.trace
    """
    assert re.search(
        r"ok +young-card", shell(script, workplace, CCACHE_BASEDIR=workplace / "fetched")
    )


@pytest.mark.parametrize(
    "typed, offered",
    [
        ("ver", "verify"),
        ("--barrier card,g1-j", "card,g1-jep522"),
        ("verify --barr", "--barrier"),
        ("record --window-", "--window-stores"),
        ("record --out t -- barrierbenc", "barrierbench"),
        ("help doc", "doctor"),
        ("explain --working", "--working-set"),
        ("--working-set LL", "LLC"),
        ("--table s", "summary"),
        ("--oops n", "narrow"),
        ("explain --bri", "--brief"),
        ("jvm --part time,rec", "time,record"),
        ("sweep card-", "card-marks"),
        ("ab card card-c", "card-cond"),
        ("ab card g1 --fail-i", "--fail-inconclusive"),
        ("report out --unit cy", "cycles"),
        ("rank out --by satb-b", "satb-buffer"),
    ],
)
def test_completion(products, typed, offered):
    script = f"""
        set +e
        source prefix/share/bash-completion/completions/barrierbench
        COMP_WORDS=(barrierbench {typed})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _barrierbench barrierbench "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
        echo "${{COMPREPLY[@]}}"
    """
    assert shell(script, products, **finding(products / "prefix")).split() == [offered]


def test_the_man_page_is_installed_and_well_formed(products):
    page = shell("groff -man -ww -Tutf8 prefix/share/man/man1/barrierbench.1 2>&1", products)
    assert "BARRIERBENCH(1)" in page and "warning" not in page
