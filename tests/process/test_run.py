"""`kernmark run` and `kernmark doctor`."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.build import run
from support.export import Export
from support.files import shell_script
from support.nsys import Trace
from support.recording import counts

pytestmark = pytest.mark.plain_build


@pytest.fixture(params=["none", "nsys"])
def start(request, build, tmp_path):
    """Gives the command line's beginning, and the environment."""
    env = request.getfixturevalue("nsys").on_path if request.param == "nsys" else {}
    return [build.command, "run", "--profiler", request.param, "-o", tmp_path / "out", "--"], env


def run_plainly(build, *command, options=(), **keywords):
    return build.kernmark("run", "--profiler=none", *options, "--", *command, **keywords)


@pytest.mark.parametrize(("script", "status"), [("exit 0", 0), ("exit 7", 7), ("kill -SEGV $$", 139)])
def test_the_exit_status_is_passed_on(start, script, status):
    assert run([*start[0], "sh", "-c", script], start[1], check=False).returncode == status


def test_arguments_and_input_reach_the_command_as_they_are(start):
    words = ["[a,b]", "--help", "", "a b", "$HOME", "--", "%p"]
    script = "import json, sys; print('got', json.dumps([input(), *sys.argv[1:]]))"
    assert (
        f"got {json.dumps(['typed', *words])}"
        in run([*start[0], sys.executable, "-c", script, *words], start[1], input="typed\n").stdout
    )


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_signals_reach_the_command(start, number):
    script = f"import signal, sys, time; signal.signal({int(number)}, lambda *_: sys.exit(42)); print('ready', flush=True); time.sleep(60)"
    process = subprocess.Popen(
        [*start[0], sys.executable, "-c", script], env=os.environ | start[1], stdout=subprocess.PIPE, text=True
    )
    assert any("ready" in line for line in process.stdout)
    process.send_signal(number)
    process.communicate(timeout=50)
    assert process.returncode == 42


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_arrives_once(start, send, number):
    script = f"""
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [{int(number)}])
print("ready", flush=True)
signal.sigwait([{int(number)}])
sys.exit(43 if signal.sigtimedwait([{int(number)}], 1) else 42)"""
    command = [*start[0], sys.executable, "-c", script]
    process = subprocess.Popen(
        command, env=os.environ | start[1], stdout=subprocess.PIPE, text=True, start_new_session=True
    )
    assert any("ready" in line for line in process.stdout)
    send(process.pid, number)
    process.communicate(timeout=50)
    assert process.returncode == 42


def test_ctrl_c_at_a_terminal_arrives_once(start):
    script = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", input(), flush=True)
signal.sigwait([signal.SIGINT])
sys.exit(43 if signal.sigtimedwait([signal.SIGINT], 1) else 42)"""
    keyboard, terminal = os.openpty()
    command = ["setsid", "--ctty", "--wait", *start[0], sys.executable, "-c", script]
    process = subprocess.Popen(command, env=os.environ | start[1], stdin=terminal, stdout=subprocess.PIPE, text=True)
    os.write(keyboard, b"typed\n")
    assert any("ready typed" in line for line in process.stdout)
    os.write(keyboard, b"\x03")
    process.communicate(timeout=50)
    assert process.returncode == 42


@pytest.mark.parametrize("closing", ["pipe", "descriptor"])
def test_a_closed_stderr_does_not_change_the_status(build, puppet, tmp_path, closing):
    reader, writer = os.pipe()
    os.close(reader)
    command = [build.command, "run", "--profiler=cupti", "--", *puppet.command("init a")]
    env = os.environ | puppet.environment([])
    close = (lambda: os.close(2)) if closing == "descriptor" else None
    assert subprocess.run(command, env=env, cwd=tmp_path, stderr=writer, preexec_fn=close).returncode == 0
    assert counts(build, tmp_path / "kernmark-out") == {"a": 1}


def test_the_users_settings_are_kept(start, puppet, model, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("theirs = True")
    script = """
import os, sitecustomize, sys, kernmark
maps = open("/proc/self/maps").read()
print("seen", sitecustomize.theirs, "libspy" in maps, "libkernmark" in maps, "torch" in sys.modules, os.environ["KERNMARK_MAP"])"""
    env = {"PYTHONPATH": tmp_path, "KERNMARK_MAP": model}
    result = run(
        [*start[0], sys.executable, "-c", script], start[1] | env | {"LD_PRELOAD": puppet.programs / "libspy.so"}
    )
    assert f"seen True True True False {model}:{tmp_path}/out/maps" in result.stdout
    assert [path.read_text() for path in (tmp_path / "out/maps").iterdir()] == [model.read_text()]


def test_nsys_records_the_ranges_and_takes_the_users_flags(build, nsys, puppet, model, tmp_path):
    command = ["env", f"LD_LIBRARY_PATH={puppet.library_path}", *puppet.command("a b")]
    folder = tmp_path / "100% out"
    result = build.kernmark(
        "run", "-o", folder, "--map", model, "--nsys-args=-t nvtx --export 'sqlite'", "--", *command, env=nsys.on_path
    )
    assert [found.text for found in Trace(folder / "trace.sqlite").ranges()] == ["p", "f", "l0", "x0", "y0"]
    assert "no CUDA kernels" in result.stderr


def test_a_run_ends_with_the_explanation(build, model, tmp_path):
    export = Export(tmp_path / "made.sqlite")
    export.launch("a")
    result = run_plainly(build, "true", cwd=tmp_path)
    assert result.stderr == ""
    shell_script(tmp_path / "nsys", f'[ "$1" != profile ] || cp {export.close()} "${{2#--output=}}.sqlite"')
    result = build.kernmark("run", "-m", model, "true", cwd=tmp_path, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert result.stderr.startswith("\n" + build.kernmark("explain", tmp_path / "kernmark-out-2").stdout)
    assert "f > l0" in result.stderr
    assert result.stderr.endswith("kernmark: for the full report: kernmark report kernmark-out-2\n")


@pytest.mark.parametrize(
    ("version", "given", "passed"), [("2025.3.1", None, ""), ("2026.1.2", None, "on"), ("2026.1.2", "off", "off")]
)
def test_source_tooltips_are_on_where_the_viewer_bears_them(build, tmp_path, version, given, passed):
    shell_script(tmp_path / "nsys", f'[ "$1" = profile ] && echo "$KERNMARK_SOURCE_TOOLTIPS" || echo version {version}')
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "KERNMARK_SOURCE_TOOLTIPS": given}
    assert build.kernmark("run", "true", cwd=tmp_path, env=env).stdout == f"{passed}\n"


@pytest.mark.parametrize(
    ("script", "options", "is_nsys"),
    [
        ("from vllm import LLM\n", [], False),
        ("def main():\r\n\timport vllm\r\n", [], False),
        ("import os\nfrom vllm.engine import x", [], False),
        ("from vllm import LLM\n", ["--profiler=nsys"], True),
        ("import vllm_flash_attn\n# import vllm\n", [], True),
    ],
)
def test_a_script_that_forks_vllms_engine_gets_the_recorder(build, tmp_path, script, options, is_nsys):
    shell_script(tmp_path / "nsys", '[ "$1" != profile ] || echo nsys')
    (tmp_path / "generate.py").write_text(script)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    ran = build.kernmark("run", *options, "echo", "generate.py", cwd=tmp_path, env=env)
    assert ran.stdout == ("nsys\n" if is_nsys else "generate.py\n")


def test_folders_are_private_and_earlier_runs_are_kept(build, tmp_path):
    options = ["-o", tmp_path / "new/out"]
    run_plainly(build, "true", options=options)
    assert {(tmp_path / folder).stat().st_mode & 0o777 for folder in ("new", "new/out", "new/out/maps")} == {0o700}
    for name in ("trace.nsys-rep", "notes.txt", "maps/run-xla-0123456789abcdef.json", "maps/mine.json"):
        (tmp_path / "new/out" / name).write_text('{"kernmark": 1}')
    refused = run_plainly(build, "echo", "ran", options=options, check=False)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "--force" in refused.stderr
    run_plainly(build, "true", options=[*options, "--force"])
    assert {path.name for path in (tmp_path / "new/out").rglob("*.*")} == {"trace.command", "notes.txt", "mine.json"}


@pytest.mark.parametrize("variable", ["RANK", "OMPI_COMM_WORLD_RANK"])
def test_ranks_share_a_folder_and_cannot_collide(build, tmp_path, variable):
    script = """
from kernmark.live.output import publish
from kernmark.maps import Map, Site
for number in range(30):
    assert publish(Map(kernels=[Site(f"k{number}")] * 2000), "test").read_text().endswith("]}\\n")"""
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda rank: run_plainly(build, sys.executable, "-c", script, env={variable: rank}, cwd=tmp_path),
                range(4),
            )
        )
    assert sorted(path.name for path in tmp_path.glob("*/*.*")) == [f"rank{rank}.command" for rank in range(4)]
    assert len(list((tmp_path / "kernmark-out/maps").iterdir())) == 30
    build.kernmark("check", tmp_path / "kernmark-out/maps")


def test_a_build_in_a_folder_with_spaces(build, tmp_path):
    home = tmp_path / "my build"
    shutil.copytree(build.folder / "python", home / "python")
    for file in (build.shim, build.command):
        shutil.copy(file, home)
    result = run(
        [home / "kernmark", "run", "--profiler=none", "grep", "-c", "libkernmark", "/proc/self/maps"], cwd=tmp_path
    )
    assert result.stderr == ""


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--", "nonesuch"], 127, "nonesuch: no such program"),
        ([], 2, "A command after --"),
        (["--frce", "--", "true"], 2, "--frce"),
        (["--map", "gone.json", "--", "true"], 1, "gone.json: cannot be read"),
        (["--profiler=none", "--paused", "--", "true"], 1, "--paused needs --profiler cupti"),
        (["--profiler=cupti", "--nsys-args=-s cpu", "--", "true"], 1, "--nsys-args needs --profiler nsys"),
        (["--profiler=nsys", "--", "/bin/true"], 1, "nsys was not found"),
    ],
)
def test_a_run_that_cannot_start_leaves_nothing(build, tmp_path, arguments, status, cause):
    result = build.kernmark(
        "run", *arguments, check=False, cwd=tmp_path, env={"PATH": "/bin:/usr/bin" if "true" in arguments else tmp_path}
    )
    assert (result.returncode, list(tmp_path.iterdir())) == (status, [])
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("train.py", "this file is not executable; write python train.py"),
        ("./notes", "this file is not executable; name its interpreter first, or use chmod +x"),
        ("app", "no such program on PATH; for the file here, write ./app"),
        ("src", "this is a folder, not a program"),
        ("src/app", "no such program"),
    ],
)
def test_a_command_that_is_no_program_is_explained(build, tmp_path, word, cause):
    for name, mode in [("train.py", 0o644), ("notes", 0o644), ("app", 0o755)]:
        (tmp_path / name).touch(mode)
    (tmp_path / "src").mkdir()
    result = build.kernmark("run", "--", word, check=False, cwd=tmp_path, env={"PATH": "/nowhere"})
    assert (result.returncode, result.stderr) == (127, f"kernmark: {word}: {cause}\n")


def test_a_report_tells_a_run_without_a_trace_from_another_folder(build, tmp_path):
    build.kernmark("run", "--profiler=none", "-o", tmp_path / "out", "--", "true")
    assert "launched nothing on a GPU" in build.kernmark("report", tmp_path / "out", check=False).stderr
    assert "name a folder from `kernmark run`" in build.kernmark("report", tmp_path, check=False).stderr


def test_doctor(build, nsys, tmp_path):
    found = build.kernmark("doctor", env=nsys.on_path).stdout
    assert f"found    nsys      {nsys.path}, version 20" in found
    assert "PyTorch" in found
    missing = build.kernmark("doctor", env={"PATH": tmp_path}).stdout
    assert "missing  nsys      Install Nsight Systems" in missing
    assert "missing  python3" in missing


@pytest.fixture
def future_torch(tmp_path):
    """As much of a PyTorch 9 as `doctor` and the live emitter look at."""
    for name, text in {
        "torch/__init__.py": "__version__ = '9.0.0'",
        "torch/_inductor/codecache.py": "",
        "torch-9.0.0.dist-info/METADATA": "Name: torch\nVersion: 9.0.0\n",
    }.items():
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / name).write_text(text)
    return {"PYTHONPATH": tmp_path / "site"}


def test_doctor_names_a_compiler_that_is_newer_than_the_tested_ones(build, future_torch):
    (line,) = [line for line in build.kernmark("doctor", env=future_torch).stdout.splitlines() if "PyTorch" in line]
    assert "9.0.0" in line
    assert "newer" in line


@pytest.mark.parametrize(
    ("imports", "script", "reason"),
    [
        ("", "a", "100.0% of the GPU time has no label: there is no map"),
        (", torch._inductor.codecache", "a scope=s { a }", "PyTorch 9.0.0 is newer"),
        (", torch._inductor.codecache", "a scope=s { a a a a }", None),
    ],
)
def test_a_run_ends_with_the_reason_for_missing_labels(build, puppet, future_torch, tmp_path, imports, script, reason):
    words = list(map(str, puppet.command(f"init {script}")))
    command = [sys.executable, "-c", f"import os{imports}; os.execv({words[0]!r}, {words})"]
    env = puppet.environment([]) | future_torch
    ending = build.kernmark("run", "--profiler=cupti", "--", *command, cwd=tmp_path, env=env).stderr
    ending = ending.partition("For a page")[2]
    assert reason in ending if reason else "no label" not in ending
