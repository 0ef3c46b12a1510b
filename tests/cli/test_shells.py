"""The man page, and completion in real shells."""

import os
import pty
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest

# Each shell loads the script, and gets a key that prints the line as it stands.
START_UP = {
    "bash": """source <(voxwarp completion bash)
        bind -x '"\\C-t": echo "<<$READLINE_LINE>>"'""",
    "zsh": """autoload -U compinit; compinit -u -D; source <(voxwarp completion zsh)
        show() { print -r "<<$BUFFER>>" }; zle -N show; bindkey -e; bindkey '^T' show""",
}
INTERACTIVE = {"bash": ["bash", "--rcfile", ".bashrc", "-i"], "zsh": ["zsh", "-d", "-i"]}

# What is typed, and the word that a tab makes of its end.
COMPLETIONS = [
    ("res", "resample"),
    ("--vers", "--version"),
    ("resample --spa", "--spacing"),
    ("resample --interp cu", "cubic"),
    ("resample --interp=cu", "--interp=cubic"),
    ("resample --interp linear,linear,ne", "linear,linear,nearest"),
    ("resample a b --type float6", "float64"),
    ("resample --fit sca", "scan.nrrd"),
    ("resample -t sca", "scan.nrrd"),
    ("resample --spacing sca", "sca"),
    ("resample --boundary cr", "cr"),
    ("smooth --boundary cr", "crop"),
    ("smooth --spa", "--spa"),
    ("smooth info --gau", "--gaussian"),
    ("gradient --output ma", "magnitude"),
    ("ants --output sca", "scan.nrrd"),
    ("ants -n Gen", "GenericLabel"),
    ("check --device op", "opencl"),
    ("completion z", "zsh"),
]


def need(program):
    if not shutil.which(program):
        pytest.skip(f"this machine has no {program}")


@pytest.fixture
def environment(build_dir, tmp_path):
    Path("scan.nrrd").touch()
    path = f"{build_dir / 'bin'}:{os.environ['PATH']}"
    return {"PATH": path, "HOME": str(tmp_path), "TERM": "dumb", "LANG": "C.UTF-8"}


def read_until(terminal, pattern):
    seen = ""
    while not (found := re.search(pattern, seen)):
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096).decode()
    return found


@pytest.mark.parametrize("shell", START_UP)
def test_a_tab_completes(shell, environment):
    need(shell)
    Path(f".{shell}rc").write_text(START_UP[shell] + "\nPS1=ready:\n")
    terminal, its_end = pty.openpty()
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), its_end)
    process = subprocess.Popen(["setsid", "--ctty", *INTERACTIVE[shell]], env=environment, **ends)
    try:
        read_until(terminal, "ready:")
        for typed, expected in COMPLETIONS:
            os.write(terminal, f"voxwarp {typed}\t\x14\x15".encode())
            last_word = read_until(terminal, "<<(.*)>>")[1].split()[-1]
            assert last_word.rstrip(",=") == expected, typed  # zsh adds what may come next
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(its_end)


def test_fish_completes(environment):
    need("fish")
    script = "voxwarp completion fish | source; for line in $argv; complete -C $line; echo @; end"
    lines = [f"voxwarp {typed}" for typed, _ in COMPLETIONS]
    said = subprocess.check_output(["fish", "-N", "-c", script, *lines], env=environment, text=True)
    for (typed, expected), offers in zip(COMPLETIONS, said.split("@\n")[:-1], strict=True):
        word = typed.split()[-1]
        # Fish also offers looser matches, where there is no other.
        names = [line.split("\t")[0] for line in offers.splitlines() if line.startswith(word)]
        assert (names or [word]) == [expected], typed


def test_the_man_page_is_well_formed_and_says_all_that_help_does(voxwarp):
    need("mandoc")

    def mandoc(*flags):
        page = voxwarp("manual").stdout
        return subprocess.run(["mandoc", *flags], input=page, capture_output=True, text=True).stdout

    complaints = mandoc("-Tlint", "-Wwarning").splitlines()
    assert [line for line in complaints if "missing date" not in line] == []
    shown = " ".join(re.sub(".\b", "", mandoc("-Tascii", "-Owidth=1000")).split())
    commands = re.findall(r"^  ([a-z]+)  ", voxwarp("--help").stdout, re.MULTILINE)
    assert "resample" in commands
    for command in commands:
        page = voxwarp(command, "--help").stdout.replace("Usage: ", "").replace("Common flags:", "")
        for line in page.splitlines():
            assert " ".join(line.split()) in shown
