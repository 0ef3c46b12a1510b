"""What a script relies on: commands, operands, flags and their choices."""

import re
import subprocess


def facts(root, build):
    def output_of(*words):
        return subprocess.check_output([build / "bin" / "voxwarp", *words], text=True)

    # Of all that is made from the option table, the script for fish is the easiest to read back.
    script = re.sub(r" -d '.*", "", output_of("completion", "fish"))
    for command in re.findall(r"-n __voxwarp_runs -a (\w+)", script):
        usage = output_of(command, "--help").splitlines()[0]
        yield f"{command} has operands: {len(re.findall(r' [A-Z]+', usage))}"
        for flag, rest in re.findall(rf"runs {command}' -l (\S+)(.*)", script):
            subject = f"{command} --{flag}"
            yield subject + (" takes a value" if re.search(" -[rx]( |$)", rest) else " is a switch")
            yield from (f"{subject} is also -{short}" for short in re.findall(r" -s (\w)", rest))
            for choices in re.findall(r" -a '(?:\(__voxwarp_list )?([^')]*)", rest):
                yield from (f"{subject} {choice}" for choice in choices.split())
