"""The Python API: frames, paths and steps, and scopes around generators, coroutines and asyncio's tasks."""

import json
import re
import shutil

import pytest

from support.build import ROOT
from support.export import export_journal
from support.launches import column, exported

pytestmark = pytest.mark.plain_build


@pytest.fixture
def python(puppet):
    return puppet.run_python


def launches(outcome):
    return [f"{label}:{event.text}" for label, event in zip(outcome.labels(), outcome.of("launch"), strict=True)]


def test_a_generator_is_in_its_scope_only_while_it_runs(python):
    script = """
@kernmark.scope("decode")
def tokens():
    launch("a")
    try:
        with kernmark.scope("inner"):
            print((yield 1))
            launch("b")
            yield 2
    except KeyError:
        launch("c")
    return "result"

steps = tokens()
print(inspect.isgeneratorfunction(tokens), next(steps))
launch("between")
with kernmark.scope("caller"):
    print(steps.send("sent"))
try:
    steps.throw(KeyError())
except StopIteration as end:
    print(end.value)
abandoned = tokens()
next(abandoned)
del abandoned
launch("after")
"""
    outcome = python(script)
    assert launches(outcome) == ["decode:a", ":between", "caller/decode/inner:b", "decode:c", "decode:a", ":after"]
    assert outcome.result.stdout == python(script, preloaded=False).result.stdout == "True 1\nsent\n2\nresult\n"


@pytest.mark.parametrize(
    "serve",
    [
        "async def serve(name):\n    await kernmark.scope(name)(body)(name)",
        "async def serve(name):\n    with kernmark.scope(name):\n        await body(name)",
    ],
    ids=["decorator", "with"],
)
def test_tasks_that_take_turns_keep_their_own_scopes(python, serve):
    script = f"""
async def body(name):
    for _ in range(2):
        launch(name)
        await asyncio.sleep(0)

{serve}

async def main():
    await asyncio.gather(serve("a"), body("plain"), serve("b"))

asyncio.run(main())
launch("after")
"""
    outcome = python(script)
    assert (launches(outcome), outcome.messages) == (["a:a", ":plain", "b:b"] * 2 + [":after"], [])


def test_an_asynchronous_generator_and_a_cancelled_task(python):
    script = """
@kernmark.scope("stream")
async def stream():
    for _ in range(2):
        await asyncio.sleep(0)
        yield launch("a")

@kernmark.scope("waits")
async def waits():
    try:
        await asyncio.sleep(60)
    finally:
        launch("clean_up")

async def main():
    task = asyncio.create_task(waits())
    async for _ in stream():
        launch("consumer")
    task.cancel()
    await asyncio.wait([task])
    print(task.cancelled(), inspect.isasyncgenfunction(stream), inspect.iscoroutinefunction(waits))

asyncio.run(main())
"""
    outcome = python(script)
    assert launches(outcome) == ["stream:a", ":consumer"] * 2 + ["waits:clean_up"]
    assert outcome.result.stdout == "True True True\n"


def test_the_work_of_a_suspended_scope_counts_once(python, build, tmp_path):
    script = """
@kernmark.scope("decode", flops=900)
def tokens():
    for _ in range(3):
        yield launch("a")

list(zip(tokens(), tokens()))
"""
    trace = export_journal(python(script), tmp_path / "trace.sqlite")
    (row,) = json.loads(build.kernmark("report", trace, "--format=json").stdout)["rows"]
    assert (row["launches"], row["flops"]) == (6, 1800)


FRAMES = """
import copy, threading
layer = copy.deepcopy(kernmark.frame("module", "layer"))

@kernmark.frame("op", "mm")
def multiply():
    launch("a")

def work():
    with kernmark.scope("own"), path:
        launch("b")

for _ in range(2):
    with kernmark.frame("program", "net"), kernmark.frame("phase", "forward"), layer:
        multiply()
        path = kernmark.save_path()
        with kernmark.frame("function", "idle"):
            pass
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    kernmark.step()
print(kernmark.shim.library() and type(kernmark.shim.fast().kernmark_frame_enter).__name__)
"""


@pytest.mark.parametrize("has_extension", [True, False])
def test_frames_paths_and_steps(python, build, tmp_path, has_extension):
    shim = build.shim if has_extension else shutil.copy(build.shim, tmp_path)
    outcome = python(FRAMES, shim=shim, granularity="buffer")
    assert outcome.result.stdout == ("builtin_function_or_method\n" if has_extension else "_FuncPtr\n")
    assert "idle" not in outcome.timeline()
    found = exported(build, export_journal(outcome, tmp_path / "trace.sqlite"))
    layer = "program:net phase:forward module:layer"
    assert column(found, "path") == [f"{layer} op:mm", layer] * 2
    assert column(found, "step") == column(found, "invocation") == [1, 1, 2, 2]


def test_frames_do_nothing_without_the_shim(python):
    assert python(FRAMES, preloaded=False).timeline() == "a b a b"


def test_a_wrong_kind_is_refused_with_the_right_ones(python):
    script = "try: kernmark.frame('layer', 'x')\nexcept ValueError as error: print(error)"
    assert "'layer' is no kind of frame; choose user, program" in python(script).result.stdout


def test_the_numbers_are_the_headers(python):
    header = (ROOT / "include/kernmark/kernmark.h").read_text()
    kinds = {name.lower(): int(number) for name, number in re.findall(r"KERNMARK_FRAME_(\w+) = (\d)", header)}
    levels = {name: int(number) for number, name in re.findall(r"(\d) (\w+)", re.search(r"gets ranges: .*", header)[0])}
    assert python("print(kernmark.shim.FRAME_KINDS, kernmark.shim.LEVELS)").result.stdout == f"{kinds} {levels}\n"


def test_an_engine_marks_steps_until_the_program_ends_its_own(python):
    script = """
from kernmark.live import engines
for decoding in (0, 1, 2, 2):
    engines.begin_step(lambda: engines.Batch(requests=2, tokens=9, padded=16, decoding=decoding))
    launch("a")
    if decoding == 2:
        kernmark.step()
"""
    assert [event.text for event in python(script).of("start")] == [
        "step 1: prefill requests=2 tokens=9 padded=16",
        "step 2: mixed requests=2 tokens=9 padded=16 decoding=1",
        "step 3: decode requests=2 tokens=9 padded=16 decoding=2",
        "step 2",
        "step 3",
    ]
