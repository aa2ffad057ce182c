"""Input that is very large, a full disk, and an interrupted command."""

import gzip
import os
import resource
import signal
import subprocess
import zipfile

import pytest

from support.build import FIXTURES, program, site, write_map
from support.export import Export
from support.files import shell_script

pytestmark = pytest.mark.plain_build


def refusal(build, *arguments):
    result = build.kernmark(*arguments, check=False)
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    return result.stderr


def test_a_small_file_that_unpacks_to_gigabytes_is_refused(build, tmp_path):
    blanks = b" " * (64 << 20)
    (tmp_path / "bomb.sdfgz").write_bytes(gzip.compress(blanks, 1) * 64)
    with zipfile.ZipFile(tmp_path / "bomb.pt2", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        package.writestr("model.wrapper.cpp", blanks * 5)
    for compiler, file in (("dace", "bomb.sdfgz"), ("inductor", "bomb.pt2")):
        assert "larger than the limit of 256 MiB" in refusal(build, "map", compiler, tmp_path / file)


def test_a_deeply_nested_wrapper_is_refused(build, tmp_path):
    (tmp_path / "deep.py").write_text(
        "# AOT ID: ['0_forward']\ndef call(args):\n    torch.cuda.set_device(0)\n    return " + "1 + " * 900 + "1\n"
    )
    assert "deep" in refusal(build, "map", "inductor", tmp_path / "deep.py")


def test_a_module_with_gigabytes_of_weights_is_mapped(build, tmp_path):
    (small,) = (FIXTURES / "iree").glob("*.vmfb")
    (tmp_path / "large.vmfb").write_bytes(small.read_bytes())
    os.truncate(tmp_path / "large.vmfb", 3 << 30)

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    assert "dispatch_0" in build.kernmark("map", "iree", tmp_path / "large.vmfb", preexec_fn=limit).stdout


def test_the_limit_on_optional_sites_holds_for_the_whole_map(build, tmp_path):
    programs = [program(f"p{number}", "f", *[site("k", optional=True)] * 2000) for number in range(20)]
    build.kernmark("check", write_map(tmp_path / "one.json", programs[0]))
    assert "limit for one map" in refusal(build, "check", write_map(tmp_path / "all.json", *programs))


def test_scopes_that_are_never_closed_give_a_label_of_limited_depth(build, tmp_path):
    export = Export(tmp_path / "trace.sqlite")
    for number in range(20_000):
        export.push(f"scope{number % 7}", 3, 1)
        export.launch("k")
    result = build.kernmark("report", export.close(), "--format=csv")
    assert "a pop may be missing" in result.stderr
    assert max(line.count("/") for line in result.stdout.splitlines()) <= 256


def test_a_map_that_finds_no_room_leaves_the_recording_readable(record, tmp_path):
    large = write_map(tmp_path / "large.json", kernels=[site("a", "x"), *(site(f"k{number}") for number in range(999))])

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    recorded = record("init a", "-m", large, limit=limit)
    assert f"File too large; give the report --map {large}" in recorded.messages[0]
    assert (list((recorded.folder / "maps").iterdir()), recorded.counts()) == ([], {"x/a": 1})


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_report_leaves_nothing_behind(build, tmp_path, number):
    for folder in ("bin", "out", "tmp"):
        (tmp_path / folder).mkdir()
    (tmp_path / "trace.nsys-rep").write_text("NVIDIA")
    shell_script(tmp_path / "bin/nsys", f'touch "${{3#--output=}}"; kill -{int(number)} $PPID')
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "TMPDIR": tmp_path / "tmp"}
    options = {"check": False, "cwd": tmp_path, "preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    assert build.kernmark("report", "trace.nsys-rep", "-o", "out/tree", env=env, **options).returncode == -number
    assert [*tmp_path.glob("out/*"), *tmp_path.glob("out/.*"), *tmp_path.glob("tmp/*")] == []


def test_an_interrupted_map_has_no_traceback(build, tmp_path):
    os.mkfifo(tmp_path / "wrapper.py")
    command = [build.command, "map", "inductor", tmp_path / "wrapper.py"]
    process = subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    with (tmp_path / "wrapper.py").open("w"):
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)


def test_a_map_that_arrives_among_many_is_used_at_once(puppet, tmp_path):
    (tmp_path / "maps").mkdir()
    for number in range(100):
        write_map(tmp_path / f"maps/{number}.json", kernels=[site(f"k{number}", "early")])
    write_map(tmp_path / "late.json", kernels=[site("b", "late")])
    assert puppet.run("k1 k2 shell='mv late.json maps' b", map=tmp_path / "maps").labels() == ["early", "early", "late"]


def test_each_of_many_live_maps_is_used_at_once(puppet, tmp_path):
    (tmp_path / "maps").mkdir()
    script = """
from kernmark.live.output import publish
from kernmark.maps import Map, Site
for number in range(200):
    publish(Map(kernels=[Site(f"k{number}", buffers=[f"x{number}"])]), "test")
    launch(f"k{number}")
    launch(f"k{number // 2}")
"""
    labels = puppet.run_python(script, granularity="buffer", map=tmp_path / "maps").labels()
    assert labels == [f"x{each}" for number in range(200) for each in (number, number // 2)]


def test_a_folder_that_cannot_be_made_gets_the_true_cause(build):
    with pytest.raises(OSError) as refusal:
        os.mkdir("/sys/out")
    result = build.kernmark("run", "-o", "/sys/out", "--", "true", check=False)
    assert result.stderr == f"kernmark: /sys/out: the folder cannot be made: {refusal.value.strerror}\n"


def test_a_map_that_cannot_be_written_is_named_and_its_temporary_file_is_not(build, tmp_path):
    (tmp_path / "file").touch()
    result = build.kernmark("map", "inductor", FIXTURES / "inductor", "-o", tmp_path / "file/map.json", check=False)
    assert result.stderr.endswith(f"kernmark: {tmp_path}/file/map.json: Not a directory\n")
