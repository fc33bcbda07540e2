"""Exports a torchvision network with random weights, or times it at 224² and prints one JSON object.

Batches are already in memory, and start-up is not timed. Of the batch sizes and layouts that are tried, the fastest counts.
"""

import argparse
import ctypes
import json
import os
import time

import onnxruntime
import torch
from torchvision import models

CORES = len(os.sched_getaffinity(0))
LAYOUTS = torch.channels_last, torch.contiguous_format


def rate(step, batch, seconds):
    step()
    steps, start = 0, time.perf_counter()
    while time.perf_counter() < start + seconds:
        step()
        steps += 1
    return steps * batch / (time.perf_counter() - start)


def images(batch, layout=torch.contiguous_format):
    return torch.rand(batch, 3, 224, 224).contiguous(memory_format=layout)


def network(args):
    """In evaluation mode, with the zeros of an untrained network filled in and batch norms that keep the signal's size."""
    net = models.get_model(args.model)
    with torch.no_grad():
        for weight in net.parameters():
            if weight.std() == 0:
                weight.add_(0.05 * torch.randn_like(weight))
        for layer in net.modules():
            if hasattr(layer, "momentum"):
                layer.momentum = 1.0
        net(images(2))
    return net.eval()


def export(args):
    torch.onnx.export(network(args), images(1), args.model + ".onnx", input_names=["x"], dynamic_axes={"x": {0: "n"}}, dynamo=False)


def extract(args):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    session = onnxruntime.InferenceSession(args.model + ".onnx", options)
    batches = [images(n).numpy() for n in (1, 8)]
    rates = {"onnxruntime": max(rate(lambda x=x: session.run(None, {"x": x}), len(x), args.seconds) for x in batches)}
    session = None  # Its threads spin.
    net = network(args).to(memory_format=torch.channels_last)
    batches = [images(n, torch.channels_last) for n in (8, 32)]
    for precision in "fp32", "bf16":
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16"):
            rates[precision] = max(rate(lambda x=x: net(x), len(x), args.seconds) for x in batches)
    return rates


def tune(args):
    """Batch norm keeps its statistics, as in dcid."""
    net, rates = network(args), {}
    for layout in LAYOUTS:
        net, x, y = net.to(memory_format=layout), images(args.batch, layout), torch.randn(args.batch, 1000)
        adam = torch.optim.AdamW(net.parameters(), 1e-4, fused=True)
        for precision in "fp32", "bf16":

            def step(net=net, x=x, y=y, adam=adam, precision=precision):
                with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16"):
                    outputs = net(x)
                adam.zero_grad()
                torch.nn.functional.mse_loss(outputs.float(), y).backward()
                adam.step()

            rates[precision] = max(rates.get(precision, 0), rate(step, args.batch, args.seconds))
    return rates


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=("export", "extract", "tune"))
    parser.add_argument("model")
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=1.5)
    args = parser.parse_args()
    # glibc would hand freed tensors back to the kernel: M_TRIM_THRESHOLD and M_MMAP_MAX stop that.
    ctypes.CDLL(None).mallopt(-1, 2**31 - 1)
    ctypes.CDLL(None).mallopt(-4, 0)
    torch.set_num_threads(CORES)
    print(json.dumps(globals()[args.job](args)))
