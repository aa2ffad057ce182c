"""scripts/check-includes, on a small tree of its own."""

from support.build import ROOT, run


def test_only_what_a_folder_uses_may_be_included(tmp_path):
    folders = {"core/base": "", "core/map": "base", "shim/hooks": "map, cuda_headers"}
    includes = ['"core/base/a.hpp"', '"shim/hooks/a.hpp"', "<cuda.h>", "<vector>"]
    for folder, uses in folders.items():
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "meson.build").write_text(f"uses = [{uses}]\n")
        (tmp_path / folder / "a.hpp").write_text("".join(f"#include {name}\n" for name in includes))
    result = run([ROOT / "scripts/check-includes", tmp_path], check=False)
    places = [line.split(": ")[0] for line in result.stdout.splitlines()]
    assert (result.returncode, places) == (
        1,
        [f"core/{name}/a.hpp:{line}" for name in ("base", "map") for line in (2, 3)],
    )
