"""What each line of Inductor's wrappers launched, by torch.profiler, and whose weights it touched, by address."""

import json
import linecache
import re
import sys
from pathlib import Path

import torch


def record(model, step, path):
    def address(tensor):
        return tensor.untyped_storage().data_ptr()

    def owners(tensor_of):
        found = {}
        for name, parameter in model.named_parameters(remove_duplicate=False):
            found.setdefault(address(tensor_of(parameter)), []).append(name.rpartition(".")[0])
        return found

    weights = owners(lambda parameter: parameter)
    lines, returned, running = [], {}, []

    def trace_line(frame, event, _):
        if running:
            running.pop().__exit__(None, None, None)
        text = linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()
        tensors = {
            name: value for name in re.findall(r"\w+", text) if torch.is_tensor(value := frame.f_locals.get(name))
        }
        phase = re.search(r"forward|backward", linecache.getline(frame.f_code.co_filename, 1))[0]
        if event == "return" and phase == "backward":
            returned.update({name: address(tensor) for name, tensor in tensors.items()})
        if event == "line":
            touched = [weights[address(tensor)] for tensor in tensors.values() if address(tensor) in weights]
            lines.append({"phase": phase, "text": text, "modules": touched})
            running.append(torch.profiler.record_function(f"line {len(lines) - 1}"))
            running[0].__enter__()
        return trace_line

    def trace_call(frame, *_):
        is_wrapper = frame.f_code.co_name == "call" and "AOT ID" in linecache.getline(frame.f_code.co_filename, 1)
        return trace_line if is_wrapper else None

    with torch.autograd.set_multithreading_enabled(False), torch.profiler.profile() as profiler:
        sys.settrace(trace_call)
        step()
        sys.settrace(None)
    gradients = owners(lambda parameter: parameter.grad)
    for line in lines:
        result = re.search(r"out=(\w+)", line["text"])
        if result and line["phase"] == "backward" and returned.get(result[1]) in gradients:
            line["modules"].append(gradients[returned[result[1]]])

    profiler.export_chrome_trace(path)
    events = json.loads(Path(path).read_text())["traceEvents"]

    def of(*categories):
        return sorted((event for event in events if event.get("cat") in categories), key=lambda event: event["ts"])

    kernels = {event["args"]["correlation"]: event["name"] for event in of("kernel")}
    spans = [event for event in of("user_annotation") if event["name"].startswith("line ")]
    launches = [
        lines[int(span["name"].split()[1])] | {"kernel": kernels[call["args"]["correlation"]]}
        for call in of("cuda_runtime", "cuda_driver")
        if call["args"].get("correlation") in kernels
        for span in spans
        if span["ts"] <= call["ts"] <= span["ts"] + span["dur"]
    ]
    Path(path).write_text(json.dumps(launches))
