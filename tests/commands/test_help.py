"""The pages of the commands written in C. test_command_help.py has the others."""

import re

import pytest

COMMANDS = ("run", "list", "doctor", "atomics", "bulk", "verify", "record", "profile", "complete")


def listed_options(page):
    return set(re.findall(r"^  (--[a-z_-]+)", page, re.M))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_page_lists_just_the_options_that_its_command_takes(barrierbench, command):
    pages = {name: barrierbench.run(name, "--help").stdout for name in COMMANDS}
    assert re.match(rf"Usage: barrierbench \[?{command}\b", pages[command])
    for option in listed_options("".join(pages.values())):
        # Of two mistakes the first is reported, so nothing runs.
        done = barrierbench.run(command, f"{option}=--", "--no-such-option")
        assert done.returncode == 2
        is_taken = "is not an option of" not in done.stderr
        assert is_taken == (option in listed_options(pages[command])), option


def test_the_general_page_has_the_commands_and_the_options_of_run(barrierbench):
    general = barrierbench.run("--help").stdout
    assert general == barrierbench.run("help").stdout == barrierbench.run("-h").stdout
    assert listed_options(general) == listed_options(barrierbench.run("run", "-h").stdout)
    assert set(COMMANDS) < set(re.findall(r"^  barrierbench \[?([a-z]+)", general, re.M))


def test_only_a_size_is_shown_as_one(barrierbench):
    sized = re.findall(r"^  --(\S+) SIZE", barrierbench.run("run", "--help").stdout, re.M)
    assert sized == ["working-set", "card-size", "region-size"]
