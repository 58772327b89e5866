"""tidy.py BUILD JOBS: runs clang-tidy on every source file that the build compiles as C++.

That includes the CUDA backend, as it is compiled for the emulated GPU.
"""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ONLY_FOR_GCC = re.compile(
    r" -(Wno-maybe-uninitialized|Wno-restrict|Wno-subobject-linkage|fno-trapping-math|mtls-dialect=\S+|Werror)(?= )"
)


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    entries = {
        entry["file"]: entry | {"command": ONLY_FOR_GCC.sub("", entry["command"])}
        for entry in json.loads((build / "compile_commands.json").read_text())
        if "nvcc" not in entry["command"].split()[0] and ROOT / ".deps" not in Path(entry["file"]).parents
    }
    (build / "tidy").mkdir(exist_ok=True)
    (build / "tidy/compile_commands.json").write_text(json.dumps(list(entries.values())))

    def passes(file: str) -> bool:
        done = subprocess.run(
            ["clang-tidy", "--quiet", "-p", build / "tidy", file], capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            print(done.stdout, done.stderr, flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(int(sys.argv[2])) as pool:
        failures = list(pool.map(passes, entries)).count(False)
    print(f"clang-tidy: {len(entries)} files, {failures} with findings")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
